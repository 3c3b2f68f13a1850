"""How the ranks of a Guard share what they measured, and the findings that all of them then come to."""

from __future__ import annotations

import contextlib
import struct
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch.distributed as dist

from ._errors import CheckpointError
from ._ranks import Ranks

_TIMEOUT_SECONDS = 900  # Ranks waits twice this, which is as long as Gloo does by default
_MOST_LISTED = 8

Row = Mapping[str, Any]  # of whole numbers and floats; a key has the same type on all ranks
Table = Mapping[str, Sequence[Any]]  # the same keys, each by rank


class Finding(NamedTuple):
    step: int
    verdict: str
    ranks: Sequence[int]  # global
    text: str
    fatal: bool = True
    since: int | None = None  # the first step whose checkpoint is in doubt, if that is not `step`


def in_words(ranks: Sequence[int]) -> str:
    words = [str(rank) for rank in ranks[:_MOST_LISTED]]
    words += [f"{len(ranks) - _MOST_LISTED} more"] * (len(ranks) > _MOST_LISTED)
    return f"rank {words[0]}" if len(words) == 1 else f"ranks {', '.join(words[:-1])} and {words[-1]}"


@contextlib.contextmanager
def _together() -> Iterator[None]:
    try:
        yield
    except CheckpointError as error:
        raise RuntimeError(
            "the Guard cannot reach the other ranks. One has died, or not all of them make it after "
            f"init_process_group() and make the same calls ({error.__cause__ or 'there is no such group'})"
        ) from error.__cause__


def _as_word(number: float) -> int:
    return int(struct.unpack("q", struct.pack("d", number))[0] if isinstance(number, float) else number)


class Peers:
    """A table's index is a rank of the group, and `names` turns that into the global rank."""

    def __init__(self, group: Any) -> None:
        with _together():
            self._ranks = Ranks(group, False, _TIMEOUT_SECONDS)
        weakref.finalize(self, self._ranks.close)
        self.index, self.count = self._ranks.rank, self._ranks.count
        self.names = [0]
        if dist.is_available() and dist.is_initialized():
            self.names = dist.get_process_group_ranks(dist.group.WORLD if group is None else group)

    def share(self, row: Row) -> Table:
        """One collective."""
        with _together():
            columns = self._ranks.each_numbers(len(row), lambda: list(map(_as_word, row.values())))
        layout = f"{self.count}q", f"{self.count}d"
        return {
            key: struct.unpack(layout[1], struct.pack(layout[0], *column))
            if isinstance(own, float)
            else column
            for (key, own), column in zip(row.items(), columns)
        }

    def where(self, column: Sequence[Any]) -> list[int]:
        """The global ranks for which it is true."""
        return [name for name, value in zip(self.names, column) if value]
