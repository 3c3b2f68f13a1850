"""The ranks that share a checkpoint, and how they agree."""

from __future__ import annotations

import contextlib
import os
from array import array
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any, TypeVar, cast

import torch
import torch.distributed as dist

from ._errors import CheckpointError, Unsound, describe

T = TypeVar("T")

# Gloo's destructor holds the GIL while it joins threads that need the GIL to let go of their last collective.
# So a group that is closed lives on until it has long been idle.
_retired: deque[Any] = deque(maxlen=2)


@contextlib.contextmanager
def _collective() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise CheckpointError(
            "lost touch with another rank. It has died, or does not make the same calls; a Checkpointer for "
            f"one rank of a job needs alone=True. ({error})"
        ) from error


class Ranks:
    """They talk on a Gloo group of their own, so that nothing here can cross the job's collectives."""

    def __init__(self, group: Any, alone: bool, timeout: float) -> None:
        self.rank, self.count, self._group = 0, 1, None
        if alone:
            return
        if not (dist.is_available() and dist.is_initialized()):
            if os.environ.get("WORLD_SIZE", "1") not in ("", "1"):
                raise CheckpointError(
                    f"WORLD_SIZE is {os.environ['WORLD_SIZE']}, but there is no process group. Make the "
                    "Checkpointer after init_process_group(), or pass alone=True"
                )
            return
        if dist.get_rank(group) < 0:
            raise CheckpointError("this rank is not in the process_group that it gave")
        if dist.get_world_size(group) > 1:
            members = None if group is None else dist.get_process_group_ranks(group)
            # Longer than a rank may wait for its disk, so that its own error is the one that is told.
            patience = timedelta(seconds=2 * timeout + 10)
            with _collective():
                self._group = dist.new_group(
                    members, timeout=patience, backend="gloo", use_local_synchronization=group is not None
                )
            self.rank, self.count = dist.get_rank(self._group), dist.get_world_size(self._group)

    def close(self) -> None:
        group, self._group = self._group, None
        if group is not None:
            _retired.append(group)
            with contextlib.suppress(Exception):  # the job may have destroyed all groups already
                dist.destroy_process_group(group)

    def each(self, work: Callable[[], T]) -> list[T]:
        """Runs it on every rank and returns all results. If it fails on one, this raises on all."""
        try:
            result = work()
        except Exception as error:
            self._share(None, error)
            raise
        return self._share(result, None)

    def first(self, work: Callable[[], T]) -> T:
        """Runs it on rank 0, and gives all the result."""
        return cast(T, self.each(lambda: work() if self.rank == 0 else None)[0])

    def each_numbers(self, width: int, work: Callable[[], Sequence[int]]) -> list[Sequence[int]]:
        """As each(), for `width` 64-bit numbers, in one collective. Returns the columns, each by rank."""
        if self.count == 1:
            return [[number] for number in work()]
        failure = None
        try:
            own = array("q", [0, *work()])
        except Exception as error:
            own, failure = array("q", [1] + [0] * width), error
        table = own * self.count
        rows = torch.frombuffer(table, dtype=torch.int64).view(self.count, -1)
        with _collective():
            dist.all_gather(list(rows), torch.frombuffer(own, dtype=torch.int64), group=self._group)
        if any(table[:: len(own)]):
            self._share(None, failure)
        if failure is not None:
            raise failure
        return [table[column :: len(own)] for column in range(1, len(own))]

    def begin_vote(self, numbers: list[int]) -> Callable[[], list[int]]:
        """Does not wait. What it returns does, and gives the greatest of each number over all ranks."""
        if self.count == 1:
            return lambda: numbers
        votes = torch.tensor(numbers, dtype=torch.int64, device="cpu")
        with _collective():
            work = dist.all_reduce(votes, dist.ReduceOp.MAX, group=self._group, async_op=True)

        def result() -> list[int]:
            with _collective():
                work.wait()
            return list(votes.tolist())

        return result

    def _share(self, result: Any, failure: Exception | None) -> list[Any]:
        """Raises the gravest failure of another rank, unless this rank's own is as grave."""
        if self.count == 1:
            return [result]
        # No older checkpoint mends a failure that is not damage.
        gravity = 0 if failure is None else 1 if isinstance(failure, Unsound) else 2
        reports: list[Any] = [None] * self.count
        with _collective():
            dist.all_gather_object(reports, (gravity, failure and describe(failure), result), self._group)
        worst = max(range(self.count), key=lambda rank: reports[rank][0])
        if reports[worst][0] > gravity:
            text = reports[worst][1]
            raise Unsound(text) if reports[worst][0] == 1 else CheckpointError(f"on rank {worst}: {text}")
        return [report[2] for report in reports]
