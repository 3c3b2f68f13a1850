"""The ranks that share a checkpoint, and how they agree."""

from __future__ import annotations

import contextlib
import os
import pickle
import weakref
from array import array
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from ._errors import CheckpointError, Unsound, describe

T = TypeVar("T")

# Gloo's destructor holds the GIL while it joins threads that need the GIL to let go of their last collective.
# So a group that is closed lives on until it has long been idle.
_retired: deque[Any] = deque(maxlen=2)
_made_for: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


@contextlib.contextmanager
def _collective() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise CheckpointError(
            "lost touch with another rank. It has died, or does not make the same calls; a Checkpointer for "
            f"one rank of a job needs alone=True. ({error})"
        ) from error


def _gloo_beside(group: Any, timeout: float) -> Any:
    """Not new_group(), which all of a job's ranks must call alike, or its next group will not connect."""
    _made_for[group] = number = _made_for.get(group, 0) + 1
    store = dist.PrefixStore(f"backstay/{number}/", dist.distributed_c10d._get_process_group_store(group))
    # Longer than a rank may wait for its disk, so that its own error is the one that is told.
    patience = timedelta(seconds=2 * timeout + 10)
    with _collective():
        return dist.ProcessGroupGloo(store, group.rank(), group.size(), patience)


def _shared_with(numbers: array[int]) -> torch.Tensor:
    return torch.frombuffer(numbers, dtype=torch.int64)


class Ranks:
    """They talk on a Gloo group of their own, so that nothing here can cross the job's collectives."""

    def __init__(self, group: Any, alone: bool, timeout: float) -> None:
        self.rank, self.count = 0, 1
        self._gloo: Any = None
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
        self.rank, self.count = dist.get_rank(group), dist.get_world_size(group)
        if self.count > 1:
            self._gloo = _gloo_beside(dist.group.WORLD if group is None else group, timeout)

    def close(self) -> None:
        if self._gloo is not None:
            _retired.append(self._gloo)
        self._gloo = None

    def each(self, work: Callable[[], T]) -> T:
        """Runs it on every rank, and returns this rank's result. If it fails on one, this raises on all."""
        try:
            result = work()
        except Exception as error:
            self._compare(error)
            raise
        self._compare(None)
        return result

    def first(self, work: Callable[[], T]) -> T:
        """Runs it on rank 0, and gives all the result."""
        result: T = self._broadcast(self.each(lambda: work() if self.rank == 0 else None), 0)
        return result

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
        with _collective():
            self._gloo.allgather([list(_shared_with(table).view(self.count, -1))], [_shared_with(own)]).wait()
        if any(table[:: len(own)]):
            self._compare(failure)
        if failure is not None:
            raise failure
        return [table[column :: len(own)] for column in range(1, len(own))]

    def begin_vote(self, numbers: list[int]) -> Callable[[], list[int]]:
        """Does not wait. What it returns does, and gives the greatest of each number over all ranks."""
        if self.count == 1:
            return lambda: numbers
        votes = array("q", numbers)
        with _collective():
            work = self._gloo.allreduce([_shared_with(votes)], dist.ReduceOp.MAX)

        def result() -> list[int]:
            with _collective():
                work.wait()
            return list(votes)

        return result

    def _compare(self, failure: Exception | None) -> None:
        """Raises the gravest failure of another rank, unless this rank's own is as grave."""
        # No older checkpoint mends a failure that is not damage.
        own = 0 if failure is None else 1 if isinstance(failure, Unsound) else 2
        (worst,) = self.begin_vote([own * self.count + self.count - 1 - self.rank])()
        gravity, rank = worst // self.count, self.count - 1 - worst % self.count
        if gravity:
            text = self._broadcast(failure and describe(failure), rank)
            if gravity > own:
                raise Unsound(text) if gravity == 1 else CheckpointError(f"on rank {rank}: {text}")

    def _broadcast(self, value: Any, sender: int) -> Any:
        if self.count == 1:
            return value
        data = bytearray(pickle.dumps(value) if self.rank == sender else b"")
        (size,) = self.begin_vote([len(data)])()
        data += bytes(size - len(data))
        with _collective():
            self._gloo.broadcast(torch.frombuffer(data, dtype=torch.uint8), sender).wait()
        return pickle.loads(data)  # another rank of this job made it, and no checkpoint
