"""Finds the shards that several ranks hold alike, so that only one of them writes each.

Nothing is assumed from a name or a type: a generator's state, a hand-made shard and DDP's weights all look
the same. The ranks compare fingerprints instead. To keep that to one small message, shards fall into buckets
by name, and ranks whose whole bucket is alike divide it among themselves.
"""

from __future__ import annotations

import hashlib
import heapq
import zlib
from collections.abc import Sequence

import torch

from ._engine import fingerprints
from ._shards import Shard, is_dense

BUCKETS = 64
# A smaller shard is not worth another rank's reading it from a second file.
_LEAST_BYTES = 16 << 10
# A load opens the part of each.
_MOST_WRITERS = 64
# Odd, or the sums of a tensor and of its negative would be alike.
_ROW_WORDS = 1021

Summaries = Sequence[Sequence[int]]  # by bucket, and then by rank


def device_sums(tensor: torch.Tensor) -> torch.Tensor:
    """A thousandth of its size, which changes if it does: its words summed by row and by column."""
    data = tensor.detach().resolve_conj().resolve_neg().contiguous().view(-1).view(torch.uint8)
    if data.storage_offset() % 4:
        data = data.clone()
    whole = data.numel() // (4 * _ROW_WORDS) * (4 * _ROW_WORDS)
    rows = data[:whole].view(torch.int32).view(-1, _ROW_WORDS)
    return torch.cat([rows.sum(0, dtype=torch.int32), rows.sum(1, dtype=torch.int32), data[whole:].int()])


def _dense_prints(tensors: Sequence[torch.Tensor]) -> list[int]:
    return fingerprints([(tensor.data_ptr(), 0, tensor.nbytes) for tensor in tensors])


def content_prints(tensors: Sequence[torch.Tensor]) -> list[int]:
    # All kernels are queued before any is waited for.
    reduced = [
        tensor if is_dense(tensor) or not tensor.numel() else device_sums(tensor) for tensor in tensors
    ]
    return _dense_prints([tensor.cpu() for tensor in reduced])


def _may_be_shared(shard: Shard) -> bool:
    if shard.local.nbytes < _LEAST_BYTES:
        return False
    if shard.whole is None:
        return True
    mesh = shard.whole.device_mesh
    replicated = any(placement.is_replicate() for placement in shard.whole.placements)
    return replicated or mesh.size() < torch.distributed.get_world_size()


def _label(shard: Shard) -> bytes:
    return repr((shard.name, *shard.shape, *shard.start, *shard.sizes, shard.local.dtype)).encode()


class Replicas:
    """Shards are known by their place in the list that was given."""

    def __init__(self, shards: Sequence[Shard], ranks: int) -> None:
        self._shards = shards
        places = [place for place, shard in enumerate(shards) if _may_be_shared(shard)] if ranks > 1 else []
        self.prints = dict(zip(places, content_prints([shards[place].local for place in places])))
        self._buckets: dict[int, list[tuple[bytes, int]]] = {}
        for label, place in sorted((_label(shards[place]), place) for place in places):
            self._buckets.setdefault(zlib.crc32(label) % BUCKETS, []).append((label, place))

    def summary(self) -> list[int]:
        """A number for each bucket, equal on the ranks that hold the same in it."""
        numbers = [0] * BUCKETS
        for bucket, members in self._buckets.items():
            text = b"".join(b"%s=%d;" % (label, self.prints[place]) for label, place in members)
            numbers[bucket] = int.from_bytes(
                hashlib.blake2b(text, digest_size=8).digest(), "little", signed=True
            )
        return numbers

    def writers(self, summaries: Summaries, rank: int) -> dict[int, int]:
        """The rank that writes each shard. Ranks that hold the same bucket come to the same answer for it."""
        shared: dict[tuple[int, ...], list[tuple[int, bytes, int]]] = {}
        everyone = tuple(range(len(summaries[0])))
        for bucket, members in self._buckets.items():
            column = summaries[bucket]
            holders = (
                everyone
                if column.count(column[rank]) == len(column)
                else tuple(other for other, its in enumerate(column) if its == column[rank])
            )
            shared.setdefault(holders, []).extend(
                (-self._shards[p].local.nbytes, label, p) for label, p in members
            )
        writers = {}
        for holders, largest_first in shared.items():
            loads = [(0, holder) for holder in holders[:: -(-len(holders) // _MOST_WRITERS)]]
            for negative_size, _, place in sorted(largest_first):
                load, writers[place] = loads[0]
                heapq.heapreplace(loads, (load - negative_size, writers[place]))
        return writers
