"""Lays a rank's shards out in the staging memory, and copies them there."""

from __future__ import annotations

import ctypes
import json
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from . import _cuda
from ._engine import Piece, Staging
from ._shards import Shard, is_dense
from ._values import dtype_name

_ALIGNMENT = 64
# What has arrived from a GPU is summed while the next this much is on its way.
_BATCH_BYTES = 256 << 20


def _aligned(offset: int) -> int:
    return -(-offset // _ALIGNMENT) * _ALIGNMENT


def _identity(tensor: torch.Tensor) -> tuple[Any, ...]:
    """Equal for tied tensors."""
    view = (tensor.dtype, tensor.shape, tensor.stride(), tensor.is_conj(), tensor.is_neg())
    return (tensor.device, tensor.data_ptr(), *view)


class Snapshot:
    """One copy of this rank's state, in memory that is kept from save to save."""

    def __init__(self) -> None:
        self._staging = Staging()
        self._address = 0
        self._room = 0
        self._tried_to_pin = False
        self._pinned_on: torch.device | None = None
        self.begin()

    def begin(self) -> None:
        self._staging.begin()
        self._end = 0
        self._entries: list[dict[str, Any]] = []
        self._offsets: dict[tuple[Any, ...], int] = {}

    def add(
        self, shards: Sequence[Shard], elsewhere: Mapping[int, int], prints: Mapping[int, int]
    ) -> dict[int, int]:
        """Returns once they are copied. By a shard's place, `elsewhere` gives another rank that writes it.

        The result gives the offset of each that this rank writes.
        """
        offsets = {}
        copies: list[tuple[torch.Tensor, int]] = []
        for place, shard in enumerate(shards):
            entry = self._describe(shard)
            if place in prints:
                entry["print"] = f"{prints[place]:016x}"
            if place in elsewhere:
                entry["rank"] = elsewhere[place]
            else:
                entry["offset"] = offsets[place] = self._place(shard.local, copies)
        self._offsets.clear()  # an address says nothing once its tensor may have gone
        self._make_room(self._end, [tensor for tensor, _ in copies])
        self._copy(copies)
        return offsets

    def lend(self, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Copies that are valid until add_lent() or begin()."""
        copies: list[tuple[torch.Tensor, int]] = []
        offsets = [self._place(tensor, copies) for tensor in tensors]
        self._make_room(self._end, tensors)
        self._copy(copies)
        self.begin()
        return [self.view(offset, tensor) for offset, tensor in zip(offsets, tensors)]

    def add_lent(self, shards: Sequence[Shard]) -> None:
        """As add(), where some shards are copies from lend(). Those are closed up, and not copied again."""
        lent = sorted((s for s in shards if self._holds(s.local)), key=lambda shard: shard.local.data_ptr())
        others = [shard for shard in shards if not self._holds(shard.local)]
        kept: list[Shard] = []
        reach = 0
        for shard in lent:
            tied = bool(kept) and _identity(shard.local) == _identity(kept[-1].local)
            start = shard.local.data_ptr()
            if tied or (is_dense(shard.local) and start >= reach and start % _ALIGNMENT == 0):
                kept.append(shard)
                reach = start + shard.local.nbytes
            else:  # a planner has cut it up, so moving it could overwrite another
                others.append(shard._replace(local=shard.local.clone()))
        moves: list[tuple[torch.Tensor, int]] = []
        for shard in kept:
            self._describe(shard)["offset"] = self._place(shard.local, moves)
        for tensor, offset in moves:
            ctypes.memmove(self._address + offset, tensor.data_ptr(), tensor.nbytes)
        self._staging.add([(0, offset, tensor.nbytes) for tensor, offset in moves])
        self._offsets.clear()
        self.add(others, {}, {})

    def finish(self, tree: bytes, generation: int, step: int, rank: int, ranks: int) -> tuple[int, int]:
        """Returns the part's size and the memory's descriptor."""
        offset = _aligned(self._end)
        index = {"state": {"offset": offset, "size": len(tree)}, "tensors": self._entries}
        text = json.dumps(index, separators=(",", ":")).encode()
        self._make_room(offset + len(tree) + len(text), [])
        self._staging.add(
            [(ctypes.cast(ctypes.c_char_p(tree), ctypes.c_void_p).value or 0, offset, len(tree))]
        )
        return self._staging.finish(generation, step, rank, ranks, text)

    def unpin(self) -> None:
        if self._pinned_on is not None:
            _cuda.unpin(self._address, self._pinned_on)
        self._pinned_on, self._tried_to_pin = None, False

    def _describe(self, shard: Shard) -> dict[str, Any]:
        box = {"shape": shard.shape, "start": shard.start, "sizes": shard.sizes}
        self._entries.append({"name": shard.name, "dtype": dtype_name(shard.local.dtype), **box})
        return self._entries[-1]

    def _place(self, tensor: torch.Tensor, copies: list[tuple[torch.Tensor, int]]) -> int:
        if tensor.numel() == 0:
            return 0
        identity = _identity(tensor)
        if identity not in self._offsets:
            self._offsets[identity] = _aligned(self._end)
            self._end = self._offsets[identity] + tensor.nbytes
            copies.append((tensor, self._offsets[identity]))
        return self._offsets[identity]

    def _holds(self, tensor: torch.Tensor) -> bool:
        return bool(tensor.is_cpu and tensor.numel() and 0 <= tensor.data_ptr() - self._address < self._room)

    def _make_room(self, size: int, sources: Sequence[torch.Tensor]) -> None:
        if size > self._room:
            self.unpin()
            room = size + size // 32 + (1 << 20)
            self._address, self._room = self._staging.reserve(room), room
        gpu = next((tensor.device for tensor in sources if tensor.is_cuda), None)
        if gpu is not None and self._room and not self._tried_to_pin:
            self._tried_to_pin = True
            self._pinned_on = gpu if _cuda.pin(self._address, self._room, gpu) else None

    def view(self, offset: int, like: torch.Tensor) -> torch.Tensor:
        if like.numel() == 0:
            return torch.empty(like.shape, dtype=like.dtype, device="cpu")
        memory: Any = (ctypes.c_char * like.nbytes).from_address(self._address + offset)
        memory.owner = self._staging
        return torch.frombuffer(memory, dtype=torch.uint8).view(like.dtype).view(like.shape)

    def _copy(self, copies: Sequence[tuple[torch.Tensor, int]]) -> None:
        batches: list[tuple[list[Piece], dict[torch.device, Any]]] = []
        pieces: list[Piece] = []
        under_way: list[torch.Tensor] = []
        for tensor, offset in copies:
            if is_dense(tensor):
                pieces.append((tensor.data_ptr(), offset, tensor.nbytes))
                continue
            self.view(offset, tensor).copy_(tensor.detach(), non_blocking=tensor.is_cuda)
            pieces.append((0, offset, tensor.nbytes))
            under_way.append(tensor)
            if offset + tensor.nbytes - pieces[0][1] >= _BATCH_BYTES:
                batches.append((pieces, _cuda.mark(under_way)))
                pieces, under_way = [], []
        if pieces:
            batches.append((pieces, _cuda.mark(under_way)))
        for batch, marks in batches:
            for event in marks.values():
                event.synchronize()
            self._staging.add(batch)
