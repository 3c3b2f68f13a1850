"""A rank's saves: from its claim on the folder to the keeper's word that a step is durable."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from . import _cuda
from ._capture import Capture
from ._engine import Session
from ._errors import CheckpointError, describe, warn
from ._keeper import Keeper
from ._overlap import Overlap, Witness
from ._pauses import Pauses
from ._ranks import Ranks
from ._replicas import BUCKETS, Replicas, Summaries
from ._shards import Shard
from ._snapshot import Snapshot

_PLANNING_SECONDS = 120

_savers: weakref.WeakSet[Saver] = weakref.WeakSet()  # that are open


@dataclasses.dataclass(frozen=True)
class Settings:
    root: str
    keep: int | None
    keep_every: int | None
    timeout: float
    linger: float


@dataclasses.dataclass
class _Work:
    """One save, as it is taken apart."""

    capture: Capture
    now: Sequence[Shard]
    later: list[Shard]
    moments: Sequence[Any]  # which the capture may have yet to add to `later`
    replicas: Replicas  # of `now`
    witness: Witness  # of `later`


class Loan:
    """The snapshot while DCP plans its write on another thread. DCP does not say if that fails."""

    def __init__(self) -> None:
        self._decided = threading.Lock()  # taken by whoever comes first, and never released
        self._ended = threading.Event()

    @contextlib.contextmanager
    def use(self) -> Iterator[None]:
        if not self._decided.acquire(blocking=False):
            raise CheckpointError("this save was given up before DCP came to write it")
        try:
            yield
        finally:
            self._ended.set()

    def await_end(self, seconds: float) -> bool:
        """False, and it can no longer be used, if that has not begun in time."""
        if not self._ended.wait(seconds) and self._decided.acquire(blocking=False):
            return False
        return self._ended.wait()


class Saver:
    def __init__(
        self, settings: Settings, ranks: Ranks, damaged: set[tuple[int, int]], pauses: Pauses
    ) -> None:
        self._settings, self._ranks, self._damaged = settings, ranks, damaged
        self.generation: int | None = None
        self.lingers = False  # whether the last snapshot is left in memory for a restart
        self.snapshot = Snapshot()
        self.loan: Loan | None = None
        self._generation_at_start: list[int] = []  # the newest, if this writer could claim none then
        self._sequence = 0
        self._step = -1  # of the last save that was begun
        self._needs_generation = False
        self._keeper: Keeper | None = None
        self._overlap = Overlap(self.finish_copy, pauses.holding)
        self._copier = ThreadPoolExecutor(1, "backstay-copy")
        self._copy: Future[None] | None = None
        self._exchanged = threading.Event()
        _savers.add(self)

    @property
    def is_writing(self) -> bool:
        """As of the last wait()."""
        return self._copy is not None or (self._keeper is not None and self._keeper.is_writing)

    def start(self) -> None:
        self._ranks.each(self._await_predecessors)
        self.generation = self._ranks.first(self._claim_if_writable)
        if self.generation is not None:
            self._ranks.each(self._start_keeper)

    def note_load(self, revoked_generation: int) -> None:
        """What follows a load is sound again, and a revocation covers all that its generation will save."""
        self._overlap.forget_trial()
        self._needs_generation |= revoked_generation >= (self.generation or 0) > 0

    def save(self, step: int, state: Any, optimizer: Any, on_agreed: Callable[[], None]) -> None:
        prepared: list[_Work] = []

        def prepare() -> list[int]:
            prepared.append(self._prepare(state, optimizer))
            return prepared[0].replicas.summary()

        summaries = self.begin(step, prepare, overlaps=optimizer is not None)
        on_agreed()
        (work,) = prepared
        if optimizer is None:
            with self.announcing_failure():
                self._add(work.now, work.replicas, summaries)
                self.submit(work.capture.tree_bytes())
            return
        failure = None
        try:
            self._add(work.now, work.replicas, summaries)
        except Exception as error:  # the other ranks still expect this one at their second exchange
            failure = error
        marks = _cuda.mark([*(shard.local for shard in work.later), *work.moments])
        self._exchanged.clear()
        self._copy = self._copier.submit(self._copy_later, work, marks, failure)
        if failure is not None or not (work.later or work.moments):
            self.finish_copy()
            self.wait(block=False)

    def begin(self, step: int, prepare: Callable[[], Sequence[int]], *, overlaps: bool = False) -> Summaries:
        """All ranks finish the last save and agree on this one. Returns what `prepare` gave on each."""

        def ready() -> list[int]:
            self.wait()
            return [step, overlaps, *prepare()]

        self.finish_copy()  # its exchange comes before this one
        columns = self._ranks.each_numbers(2 + BUCKETS, ready)
        for column, what in enumerate(("the step", "whether to give `optimizer`")):
            if len(seen := set(columns[column])) > 1:
                raise CheckpointError(f"the ranks disagree on {what} of a save: {sorted(seen)}")
        # Within a generation a later save must be a later step, or "newest" would be the wrong one.
        if self.generation is None or step <= self._step or self._needs_generation:
            self.generation = self._ranks.first(lambda: self._claim(step))
        self._step, self._needs_generation = step, False
        self._sequence += 1
        self.snapshot.begin()
        return columns[2:]

    def submit(self, tree: bytes) -> None:
        ranks = self._ranks
        size, descriptor = self.snapshot.finish(
            tree, self.generation or 0, self._step, ranks.rank, ranks.count
        )
        damaged = [
            {"generation": generation, "step": step} for generation, step in sorted(self._damaged)[-500:]
        ]
        self._start_keeper().submit(descriptor, size=size, damaged=damaged, **self._place())

    @contextlib.contextmanager
    def announcing_failure(self) -> Iterator[None]:
        """Tells the other ranks' keepers, which would wait for this rank's part."""
        try:
            yield
        except BaseException as error:
            if self._keeper is not None:
                self._keeper.announce_failure(describe(error), **self._place())
            raise

    def wait(self, *, block: bool = True) -> None:
        """Raises a save's failure, once."""
        if self.loan is not None:
            if not block:
                return
            was_written = self.loan.await_end(min(self._settings.timeout, _PLANNING_SECONDS))
            self.loan = None
            if not was_written:
                raise CheckpointError(f"step {self._step} was staged for DCP, which never came to write it")
        self.await_keeper(block=block)

    def await_keeper(self, *, block: bool = True) -> None:
        try:
            if self._copy is not None:
                if not block and not self._copy.done():
                    return
                self.finish_copy()
                copy, self._copy = self._copy, None
                copy.result()
            if self._keeper is not None:
                self._collect(self._keeper, block)
        except Warning:  # the user has made warnings errors
            raise
        except Exception as error:
            raise CheckpointError(f"step {self._step} was not saved: {describe(error)}") from error

    def _collect(self, keeper: Keeper, block: bool) -> None:
        try:
            keeper.collect(block=block)
        except CheckpointError as error:
            # A dead keeper has told nobody, and the other ranks' would wait for its part until their timeout.
            if self._ranks.count > 1 and not keeper.is_alive():
                with contextlib.suppress(CheckpointError):
                    self._start_keeper().announce_failure(describe(error), **self._place())
            raise

    def close(self) -> None:
        _savers.discard(self)
        try:
            self.wait()
        finally:
            self._overlap.close()
            self._copier.shutdown()
            self.snapshot.unpin()
            del self.snapshot
            if self._keeper is not None:
                # One that is still writing, as after Ctrl-C in the wait, finishes alone.
                self._keeper.close(linger=(self.lingers and self._sequence > 0) or self._keeper.is_writing)
            self._withdraw_if_idle()

    def _await_predecessors(self) -> None:
        """As when a notebook's cell is run again. The claim would supersede their last save."""
        for other in list(_savers):
            if other is not self and other._settings.root == self._settings.root:
                try:
                    other.wait()
                except CheckpointError as error:
                    warn(str(error))

    def _session(self) -> Session:
        return Session(self._settings.root, self._settings.timeout)

    def _claim(self, step: int) -> int:
        with self._session() as session:
            if self.generation is None:
                if session.ask("survey")["generations"][-1:] > self._generation_at_start:
                    raise CheckpointError(f"{self._settings.root}: another writer has claimed it meanwhile")
            elif not self._needs_generation:
                for last, from_step in session.ask("survey")["revocations"]:
                    if last >= self.generation and step >= from_step:  # a new generation would escape it
                        raise CheckpointError(f"step {step} is revoked; load a sound checkpoint first")
            return int(session.ask("claim", holding=self.generation)["generation"])

    def _claim_if_writable(self) -> int | None:
        """A full disk or a read-only mount must not keep a checkpoint from being loaded."""
        with self._session() as session:
            try:
                return int(session.ask("claim")["generation"])
            except CheckpointError as error:
                with contextlib.suppress(CheckpointError):
                    survey = session.ask("survey")
                    if survey["checkpoints"] and not survey["fenced"]:
                        self._generation_at_start = survey["generations"][-1:]
                        warn(
                            f"checkpoints can be loaded, but a save will fail unless this is mended: {error}"
                        )
                        return None
                raise

    def _withdraw_if_idle(self) -> None:
        if self._sequence == 0 and self.generation is not None and self._ranks.rank == 0:
            with contextlib.suppress(CheckpointError), self._session() as session:
                session.ask("withdraw", generation=self.generation)

    def _place(self) -> dict[str, int]:
        return {"generation": self.generation or 0, "step": max(self._step, 0), "sequence": self._sequence}

    def _start_keeper(self) -> Keeper:
        if self._keeper is not None and not self._keeper.is_alive():
            self._keeper.close()
            self._keeper = None
        if self._keeper is None:
            who: dict[str, Any] = {"rank": self._ranks.rank, "ranks": self._ranks.count, **self._place()}
            self._keeper = Keeper(**dataclasses.asdict(self._settings), **who)
        return self._keeper

    def _prepare(self, state: Any, optimizer: Any) -> _Work:
        optimizers = [] if optimizer is None else self._overlap.watch(optimizer)
        moments = self._overlap.resting(optimizers)
        capture = Capture(state, moments)
        now, later = self._overlap.split(capture.shards, optimizers) if optimizers else (capture.shards, [])
        witness = Witness(later, self._overlap.parameters, moments)
        return _Work(capture, now, later, moments, Replicas(now, self._ranks.count), witness)

    def _add(self, shards: Sequence[Shard], replicas: Replicas, summaries: Summaries) -> dict[int, int]:
        writers = replicas.writers(summaries, self._ranks.rank)
        elsewhere = {place: writer for place, writer in writers.items() if writer != self._ranks.rank}
        return self.snapshot.add(shards, elsewhere, replicas.prints)

    def _staged(self, shards: Sequence[Shard], offsets: dict[int, int], place: int) -> Any:
        return self.snapshot.view(offsets[place], shards[place].local) if place in offsets else None

    def _copy_later(self, work: _Work, marks: Any, failure: Exception | None) -> None:
        found: list[Replicas] = []

        def compare() -> list[int]:
            if failure is not None:
                raise failure
            work.later = work.later + work.capture.finish()
            found.append(Replicas(work.later, self._ranks.count))
            return found[0].summary()

        with self.announcing_failure():
            with _cuda.beside_training(marks):
                summaries = self._ranks.each_numbers(BUCKETS, compare)
                self._exchanged.set()
                offsets = self._add(work.later, found[0], summaries)
                changed = work.witness.changed(lambda place: self._staged(work.later, offsets, place))
            self._overlap.refuse(changed)
            self.submit(work.capture.tree_bytes())

    def finish_exchange(self) -> None:
        """The ranks' group takes one thread's collectives at a time."""
        while self._copy is not None and not self._copy.done() and not self._exchanged.wait(0.05):
            pass

    def finish_copy(self) -> None:
        """Its failure is kept for the next call, since this may run inside the optimizer's step."""
        if self._copy is not None:
            self._copy.exception()
