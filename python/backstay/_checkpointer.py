"""The Checkpointer. docs/checkpoints.md is its manual."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
import operator
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, MutableMapping
from datetime import timedelta
from typing import Any, TypeVar

import torch

from . import _notes
from ._engine import Session, fail_at_exit
from ._errors import CheckpointError, Preempted, describe, warn
from ._interval import PlannedInterval, job_mtbf, mtbf_seconds
from ._keeper import Orphans
from ._loader import Listed, Loader
from ._objects import fields_of, is_stateful
from ._pauses import Pauses
from ._ranks import Ranks
from ._restore import Restore
from ._saver import Saver, Settings
from ._schedule import Schedule
from ._stored import Stored
from ._template import Template

T = TypeVar("T")

_OLDEST_TORCH = (2, 6)


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not a {type(value).__name__}")
    number = operator.index(value)
    if not least <= number < 2**63:
        raise ValueError(f"{name} must be from {least} to 2**63 - 1, not {number}")
    return number


def _count(name: str, value: int | None) -> int | None:
    return None if value is None else whole_number(name, value, 1)


def _seconds(name: str, value: Any, *, may_be_zero: bool = False) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise TypeError(f"{name} must be a number of seconds, not a {type(value).__name__}")
    if math.isnan(value) or value < 0 or (value == 0 and not may_be_zero):
        raise ValueError(f"{name} must be more than 0 seconds, not {value}")
    return min(float(value), 3e7)  # a year is as good as for ever, and fits every clock


def _signals(given: int | Iterable[int]) -> list[int]:
    if isinstance(given, str):
        raise TypeError(f'on_signal takes a signal such as signal.SIGTERM, not the text "{given}"')
    numbers = [int(signal.Signals(number)) for number in ([given] if isinstance(given, int) else given)]
    if {signal.SIGKILL, signal.SIGSTOP} & set(numbers):
        raise ValueError("SIGKILL and SIGSTOP cannot be caught")
    if numbers and threading.current_thread() is not threading.main_thread():
        raise ValueError("on_signal works only in the main thread")
    return numbers


def _root_of(folder: str | os.PathLike[str]) -> str:
    text = os.fsdecode(folder)
    if not text or "://" in text:
        raise ValueError(
            f'"{text}" is no folder; `backstay checkpoint replicate` copies one to an object store'
        )
    root = os.path.abspath(os.path.expanduser(text))
    if root.encode(errors="replace").decode() != root:
        raise ValueError(f"the folder's name must be UTF-8: {root!r}")
    above, name = os.path.split(root)
    for generation, top in ((name, above), (os.path.basename(above), os.path.dirname(above))):
        if (
            generation.startswith("gen-")
            and generation[4:].isdigit()
            and len(generation) >= len("gen-000001")
        ):
            raise ValueError(
                f"{root} is inside a folder of checkpoints; give {top}, and load(state, step=...)"
            )
    return root


def _check_torch() -> None:
    if tuple(int(part) for part in torch.__version__.split(".")[:2]) < _OLDEST_TORCH:
        raise CheckpointError(f"Checkpointer needs PyTorch 2.6 or later, and this is {torch.__version__}")


def _release(process: int, parts: contextlib.ExitStack) -> None:
    if os.getpid() != process:  # a forked worker has a copy, which is not its to close
        return
    # The garbage collector may run on a thread that closing waits for.
    if threading.current_thread().name.startswith("backstay-"):
        threading.Thread(target=parts.close).start()
        return
    try:
        parts.close()
    except CheckpointError as error:
        if threading.main_thread().is_alive():
            raise
        print(f"backstay: {error}", file=sys.stderr)
        fail_at_exit()


class Checkpointer:
    """Saves and loads a training state in `folder`, which all ranks must see.

    All ranks make it, after init_process_group(), and make the same calls to load(), save() and maybe_save().
    Making it supersedes any earlier writer of the folder, unless it is `read_only`. It is not thread-safe.

    Args:
        keep: remove all but this many of the newest sound checkpoints. By default none is removed.
        keep_every: with `keep`, also keep the steps that are a multiple of this.
        every_steps, every_seconds: how often maybe_save() saves.
        node_mtbf: one node's mean time between failures, such as "5200h". maybe_save() then also saves at the
            `interval` that loses least, given that and the pause that it measures.
        nodes: with `node_mtbf`, how many the job has. By default the ranks' hosts are counted.
        on_signal: the signals on which maybe_save() saves and raises Preempted. With SIGTERM, let a
            DataLoader's workers ignore it.
        grace: seconds after such a signal at which the process exits in any case.
        timeout: seconds to wait for one call on the file system, or for another rank's part.
        linger: seconds for which the last snapshot stays in memory for a restart, if the trainer dies.
        read_only: only load, and leave the folder's writer alone.
        process_group: the ranks that take part, if not all do.
        alone: this process saves and loads by itself, though it is one rank of a job.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        keep: int | None = None,
        keep_every: int | None = None,
        every_steps: int | None = None,
        every_seconds: float | None = None,
        node_mtbf: str | timedelta | None = None,
        nodes: int | None = None,
        on_signal: int | Iterable[int] = (),
        grace: float | None = None,
        timeout: float = 600,
        linger: float = 60,
        read_only: bool = False,
        process_group: Any = None,
        alone: bool = False,
    ) -> None:
        _check_torch()
        retention = _count("keep", keep), _count("keep_every", keep_every)
        times = _seconds("timeout", timeout), _seconds("linger", linger, may_be_zero=True)
        self._settings = Settings(_root_of(folder), *retention, *times)
        when = (
            _count("every_steps", every_steps),
            None if every_seconds is None else _seconds("every_seconds", every_seconds),
            _signals(on_signal),
            None if grace is None else _seconds("grace", grace),
        )
        if (keep_every and not keep) or (grace and not when[2]):
            raise ValueError("keep_every needs keep" if keep_every and not keep else "grace needs on_signal")
        mtbf, nodes = None if node_mtbf is None else mtbf_seconds(node_mtbf), _count("nodes", nodes)
        if nodes and not mtbf:
            raise ValueError("nodes needs node_mtbf")
        self._pauses = Pauses()
        with contextlib.ExitStack() as parts:
            self._ranks = parts.enter_context(contextlib.closing(Ranks(process_group, alone, times[0])))
            planned = (
                PlannedInterval(job_mtbf(self._ranks, mtbf, nodes), self._pauses, times[0]) if mtbf else None
            )
            self._schedule = parts.enter_context(contextlib.closing(Schedule(self._ranks, *when, planned)))
            self._loader = Loader(self._settings.root, self._settings.timeout, self._ranks)
            self._orphans = Orphans()
            parts.callback(self._orphans.release)
            self._saver = None if read_only else self._start_writing(parts)
            self._close = weakref.finalize(self, _release, os.getpid(), parts.pop_all())

    def __enter__(self) -> Checkpointer:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        crashed = isinstance(error, Exception)
        if crashed and self._saver is not None:
            self._saver.lingers = True
        try:
            (self.close if error is None else self._close)()
        except CheckpointError as failure:
            if not crashed:
                raise
            warn(describe(failure))  # the first error is the one to see

    @property
    def interval(self) -> float | None:
        """The seconds of training between saves that `node_mtbf` now calls for; None without it."""
        return self._schedule.planned.seconds if self._schedule.planned else None

    def load(self, state: Any, *, step: int | None = None, strict: bool = True) -> int | None:
        """Fills `state` in place from the newest sound checkpoint, and returns its step.

        Returns None if there is no checkpoint yet. Raises CheckpointError if there are some and none is
        sound, or if `state` does not fit. With `step`, loads that one or fails. With `strict=False`, keys
        that only one side has are skipped, and types are converted.
        """
        if not (
            isinstance(state, (MutableMapping, list, torch.Tensor)) or is_stateful(state) or fields_of(state)
        ):
            raise TypeError(
                f"state must be a dict or have load_state_dict(); a {type(state).__name__} cannot be filled"
            )
        templates: list[Template] = []

        def read(stored: Stored) -> Restore:
            restore = Restore(stored, stored.tree, templates[0], strict)
            stored.fill(restore.cuts)
            return restore

        found = self._read(step, read, lambda: templates.append(Template(state)))
        if found is None:
            return None
        listed, restore = found
        self._ranks.each(restore.finish)
        if restore.unfilled and self._ranks.rank == 0:
            more = f" and {len(restore.unfilled) - 1} more" if len(restore.unfilled) > 1 else ""
            warn(f'{listed.folder} has no "{restore.unfilled[0]}"{more}, so that is not loaded')
        self._note_loaded(listed)
        return listed.step

    def save(self, step: int, state: Any, *, optimizer: Any = None) -> None:
        """Returns once `state` may be changed again. The write goes on in the background.

        Given the optimizer, or a list of them, it returns sooner: parameters and optimizer state are copied
        during the next forward and backward pass, and the optimizer's next step waits for that if it must.
        Call wait() before changing parameters in any other way, as when swapping in an average of them.
        """
        step = whole_number("step", step)
        with self._timing_a_save():
            if inspect.isroutine(state) or isinstance(state, functools.partial):
                state = state()
            with _notes.checkpointing():
                self._writer().save(step, state, optimizer, lambda: self._note_agreed(step))
        _notes.tell("saved", step=step)

    def maybe_save(self, step: int, state: Any, *, optimizer: Any = None) -> bool:
        """Call it after every step. It saves if one is due, and returns whether it did.

        After a signal of `on_signal` on any rank, it saves, waits and raises Preempted. `state` may be a
        function, which is called only for a save.
        """
        step = whole_number("step", step)
        saver = self._writer()
        if not self._schedule.is_set:
            raise ValueError("maybe_save() needs every_steps, every_seconds, node_mtbf or on_signal")
        self._pauses.note_step()
        saver.finish_exchange()
        due = self._schedule.due(step)
        if not due.save:
            saver.wait(block=False)
            self._pauses.note_flush(is_writing=saver.is_writing)
            self._pauses.settle()
            return False
        if due.signal:  # an earlier failure must not cost the last chance to save
            try:
                saver.wait()
            except CheckpointError as error:
                warn(str(error))
        # A Guard puts its check before save(), and that is lost to training too.
        with self._timing_a_save(is_due=True):
            self.save(step, state, optimizer=None if due.signal else optimizer)
        if due.signal:
            self.wait()
            if self._ranks.rank == 0:
                print(f"backstay: {signal.Signals(due.signal).name}: step {step} is saved", file=sys.stderr)
            self._schedule.signals.is_obeyed = True
            raise Preempted(step, due.signal)
        return True

    def wait(self) -> None:
        """Returns once the last save is durable on all ranks. Raises CheckpointError if it failed."""
        if self._saver is not None and self._close.alive:
            with _notes.checkpointing(), self._pauses.holding():
                self._saver.wait()
            self._pauses.note_flush(is_writing=False)

    def steps(self) -> list[int]:
        """The committed steps that are not revoked or superseded, newest last. It verifies none of them."""
        listed = self._loader.survey(self._saver.generation if self._saver else None)
        return list(dict.fromkeys(one.step for one in listed if one.standing == "current"))[::-1]

    def revoke(self, from_step: int, reason: str = "") -> None:
        """Marks that step and all later ones as wrong, so that no load takes them. One rank's call is enough.

        Saves then fail until load() has gone back to a sound checkpoint.
        """
        from_step = whole_number("from_step", from_step)
        self._writer()
        try:
            self.wait()
        finally:
            with Session(self._settings.root, self._settings.timeout) as session:
                session.ask("revoke", from_step=from_step, reason=str(reason))

    def close(self) -> None:
        """Waits for the last save, and frees the staging memory. Leaving the `with` block does this."""
        self._close()
        self._schedule.signals.pass_on()

    def _start_writing(self, parts: contextlib.ExitStack) -> Saver:
        # What a dead trainer had staged must be committed before the new claim, which would supersede it.
        self._ranks.each(lambda: self._orphans.settle(self._settings.root, self._settings.timeout))
        self._orphans.dismiss()
        saver = parts.enter_context(
            contextlib.closing(Saver(self._settings, self._ranks, self._loader.damaged, self._pauses))
        )
        saver.start()
        return saver

    def _timing_a_save(self, *, is_due: bool = False) -> contextlib.AbstractContextManager[None]:
        # The step's kernels may still be queued, and the save's wait for them is no loss.
        if self._schedule.planned and torch.cuda.is_initialized():
            torch.cuda.current_stream().synchronize()
        return self._pauses.saving(is_due=is_due)

    def _note_agreed(self, step: int) -> None:
        """Not when the save returns, since the ranks' schedules must stay alike even if one then fails."""
        self._schedule.note_step(step)
        self._pauses.note_agreed()

    def _writer(self) -> Saver:
        if not self._close.alive or self._saver is None:
            raise CheckpointError(f"this Checkpointer is {'read-only' if self._close.alive else 'closed'}")
        self._orphans.release()
        return self._saver

    def _read(
        self,
        step: int | None,
        read: Callable[[Stored], T],
        before_reading: Callable[[], Any] = lambda: None,
        not_after: Listed | None = None,
    ) -> tuple[Listed, T] | None:
        if not self._close.alive:
            raise CheckpointError("this Checkpointer is closed")
        step = None if step is None else whole_number("step", step)
        if self._saver is not None:
            self._saver.finish_copy()
            self._ranks.each(self._saver.wait)

        def candidates() -> list[Listed]:
            listed = self._loader.survey(self._saver.generation if self._saver else None)
            return [
                one for one in listed if step in (None, one.step) and (not_after is None or one <= not_after)
            ]

        found = self._loader.newest_sound(candidates, read, self._orphans.memory, before_reading)
        if found is None and step is not None:
            raise CheckpointError(f"{self._settings.root}: there is no checkpoint of step {step}")
        return found

    def _note_loaded(self, listed: Listed) -> None:
        _notes.tell("loaded", step=listed.step)
        self._orphans.release()
        self._schedule.note_step(listed.step)
        self._pauses.note_resumed()
        if self._saver is not None:
            self._saver.note_load(self._ranks.first(lambda: self._loader.revoked_generation))
