"""One checkpoint, open for reading: which boxes lie where, and filling tensors from them."""

from __future__ import annotations

import ctypes
import functools
import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ._engine import Fetch, Session
from ._errors import CheckpointError, Unsound
from ._ranks import Ranks
from ._shards import Shard, is_dense
from ._values import dtype_named

# Bytes that cannot go straight to their tensor, as for a GPU, pass through the host this many at a time.
_BATCH_BYTES = 256 << 20


class Box(NamedTuple):
    """An entry of a part's index."""

    name: str
    dtype: torch.dtype
    shape: tuple[int, ...]
    start: tuple[int, ...]
    sizes: tuple[int, ...]
    rank: int  # whose part has the bytes
    offset: int | None  # None if that is another rank's
    print: str | None


class _Index(NamedTuple):
    state: dict[str, int]
    boxes: dict[str, list[Box]]


class Cut(NamedTuple):
    """What a stored box gives to a target."""

    box: Box
    within: tuple[int, ...]  # where it starts in the box
    target: torch.Tensor


def _overlap(box: Box, shard: Shard) -> tuple[list[int], list[int]]:
    begin = [max(a, b) for a, b in zip(box.start, shard.start)]
    end = [min(a + m, b + n) for a, m, b, n in zip(box.start, box.sizes, shard.start, shard.sizes)]
    return begin, [max(e - b, 0) for b, e in zip(begin, end)]


def _cuts(boxes: Sequence[Box], shard: Shard) -> list[Cut]:
    cuts = []
    for box in boxes:
        begin, sizes = _overlap(box, shard)
        if all(sizes):
            target = shard.local.detach()
            for dim, (first, size) in enumerate(zip(begin, sizes)):
                if size != target.shape[dim]:
                    target = target.narrow(dim, first - shard.start[dim], size)
            cuts.append(Cut(box, tuple(b - s for b, s in zip(begin, box.start)), target))
    return cuts


def _covers(cuts: Sequence[Cut], shard: Shard) -> bool:
    return bool(sum(cut.target.numel() for cut in cuts) == shard.local.numel())


class Stored:
    """A rank takes what is its own from the part of the same rank, or with more ranks than there were, from
    that of its rank modulo their number. Other parts' indexes are read only if that one does not have it all.
    """

    def __init__(self, session: Session, ranks: Ranks, generation: int, step: int, folder: str) -> None:
        self._session, self._ranks, self.folder = session, ranks, folder
        opened = session.ask("open", generation=generation, step=step, lease=ranks.rank == 0)
        self.parts: int = opened["ranks"]
        self._own = ranks.rank % self.parts
        self._indexes: dict[int, _Index] = {}
        # Together the ranks see that every part is there, even one that none of them needs.
        for part in range(ranks.rank, self.parts, ranks.count):
            self._index(part)

    @functools.cached_property
    def tree(self) -> Any:
        place = self._index(self._own).state
        text = ctypes.create_string_buffer(place["size"])
        self._session.read([(self._own, place["offset"], place["size"], ctypes.addressof(text), False)])
        return json.loads(text.raw)

    @functools.cached_property
    def all_boxes(self) -> dict[str, list[Box]]:
        """By name, with this rank's own first."""
        boxes: dict[str, list[Box]] = {}
        for part in sorted(range(self.parts), key=lambda part: part != self._own):
            for name, some in self._index(part).boxes.items():
                boxes.setdefault(name, []).extend(some)
        return boxes

    @functools.cached_property
    def is_unsharded(self) -> bool:
        return all(box.sizes == box.shape for boxes in self._index(self._own).boxes.values() for box in boxes)

    def find(self, name: str) -> Box | None:
        """Any box of that tensor, for its shape and type."""
        boxes = self._index(self._own).boxes.get(name) or self.all_boxes.get(name)
        return boxes[0] if boxes else None

    def plan(self, shard: Shard, strict: bool) -> list[Cut]:
        """Reads no data. The shard must have the stored shape."""
        if self.parts == self._ranks.count:
            cuts = _cuts(self._index(self._own).boxes.get(shard.name, []), shard)
            if _covers(cuts, shard):
                return cuts
        chosen: dict[tuple[Any, ...], Box] = {}
        for box in self.all_boxes.get(shard.name, []):
            first = chosen.setdefault((box.start, box.sizes), box)
            differs = box.shape != tuple(shard.shape) or (
                first.print and box.print and first.print != box.print
            )
            if differs and strict:
                raise CheckpointError(
                    f'{self.folder}: its {self.parts} ranks each had their own "{shard.name}", so it cannot '
                    f"be divided anew among {self._ranks.count}. Make it a DTensor, leave it out of the "
                    "state, or load with strict=False to give each rank that of one old rank"
                )
        cuts = _cuts([box for box in chosen.values() if box.shape == tuple(shard.shape)], shard)
        if not _covers(cuts, shard):
            raise CheckpointError(f'{self.folder}: its shards of "{shard.name}" do not make up the tensor')
        return cuts

    def fill(self, cuts: Sequence[Cut]) -> None:
        fetches: list[Fetch] = []
        detours: list[tuple[torch.Tensor, torch.Tensor]] = []
        held = 0
        for cut in cuts:
            fetch, detour = self._fetch(cut)
            fetches.append(fetch)
            if detour is not None:
                detours.append((cut.target, detour))
                held += fetch[2]
            if held >= _BATCH_BYTES:
                self._read(fetches, detours)
                fetches, detours, held = [], [], 0
        self._read(fetches, detours)

    def _read(self, fetches: Sequence[Fetch], detours: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> None:
        self._session.read(fetches)
        for target, source in detours:
            target.copy_(source)

    def _fetch(self, cut: Cut) -> tuple[Fetch, torch.Tensor | None]:
        """The bytes from the cut's first element to its last, and any tensor that they must pass through."""
        box, target = cut.box, cut.target
        strides = [math.prod(box.sizes[dim + 1 :]) for dim in range(len(box.sizes))]
        first = sum(at * stride for at, stride in zip(cut.within, strides))
        count = 1 + sum((size - 1) * stride for size, stride in zip(target.shape, strides))
        place = (box.rank, self._offset_of(box) + first * box.dtype.itemsize, count * box.dtype.itemsize)
        shared = self._ranks.count > 1 and box.rank != self._ranks.rank
        if count == target.numel() and target.dtype == box.dtype and is_dense(target):
            return (*place, target.data_ptr(), shared), None
        run = torch.empty(count, dtype=box.dtype, device="cpu")
        return (*place, run.data_ptr(), shared), run.as_strided(target.shape, strides)

    def _offset_of(self, box: Box) -> int:
        for written in [box] if box.offset is not None else self._index(box.rank).boxes.get(box.name, []):
            if written.offset is not None and written._replace(offset=box.offset) == box:
                return written.offset
        raise Unsound(f'{self.folder}: the part of rank {box.rank} lacks "{box.name}"')

    def _index(self, part: int) -> _Index:
        if part not in self._indexes:
            index = json.loads(self._session.ask("index", rank=part)["index"])
            boxes: dict[str, list[Box]] = {}
            for entry in index["tensors"]:
                extent = (tuple(entry[key]) for key in ("shape", "start", "sizes"))
                where = (entry.get("rank", part), entry.get("offset"), entry.get("print"))
                box = Box._make((entry["name"], dtype_named(entry["dtype"]), *extent, *where))
                boxes.setdefault(box.name, []).append(box)
            self._indexes[part] = _Index(index["state"], boxes)
        return self._indexes[part]
