"""The boxes of a tensor that lie on this rank."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ._errors import CheckpointError

_PLAIN = (torch.Tensor, torch.nn.Parameter)


class Shard(NamedTuple):
    name: str
    local: torch.Tensor
    shape: Sequence[int]  # of the whole tensor
    start: Sequence[int]
    whole: Any = None  # the DTensor, if it is part of one

    @property
    def sizes(self) -> Sequence[int]:
        # A rank outside a DTensor's mesh has an empty vector.
        return tuple(self.local.shape) if self.local.dim() == len(self.shape) else (0,) * len(self.shape)


def is_dtensor(value: Any) -> bool:
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and isinstance(value, module.DTensor)


def local_part(tensor: torch.Tensor) -> torch.Tensor:
    """A DTensor's shard on this rank, or any other tensor itself."""
    return tensor if type(tensor) in _PLAIN else getattr(tensor, "_local_tensor", tensor)


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether its memory on the host holds its values as a checkpoint does."""
    return bool(tensor.is_cpu and tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg())


def is_ordinary(tensor: torch.Tensor) -> bool:
    return tensor.layout is torch.strided and not (tensor.is_meta or tensor.is_quantized or tensor.is_nested)


def placements_of(tensor: Any) -> list[Any]:
    plain = sys.modules["torch.distributed.tensor"].Shard
    return [p.dim if type(p) is plain else None if p.is_replicate() else "other" for p in tensor.placements]


def _plain(tensor: torch.Tensor, name: str) -> torch.Tensor:
    if type(tensor) not in _PLAIN and hasattr(tensor, "__tensor_flatten__"):
        # A wrapper of one tensor, as float8 training puts around a weight.
        inner = [getattr(tensor, attribute) for attribute in tensor.__tensor_flatten__()[0]]
        if len(inner) != 1 or (inner[0].shape, inner[0].dtype) != (tensor.shape, tensor.dtype):
            raise CheckpointError(
                f'"{name}" is a {type(tensor).__name__}; give its inner tensors in its place'
            )
        return _plain(inner[0], name)
    if tensor.is_meta:
        raise CheckpointError(f'"{name}" is on the meta device and has no memory; call to_empty() first')
    if not is_ordinary(tensor):
        raise CheckpointError(f'"{name}" is quantized, nested or compressed; give plain tensors in its place')
    return tensor


@functools.lru_cache(maxsize=4096)
def _start_of(shape: torch.Size, mesh: Any, placements: tuple[Any, ...], rank: int) -> tuple[int, ...]:
    """A model has few distinct layouts, and working one out takes longer than all else here."""
    from torch.distributed.tensor._utils import compute_local_shape_and_global_offset

    start = tuple(compute_local_shape_and_global_offset(shape, mesh, placements)[1])
    return start if len(start) == len(shape) else (0,) * len(shape)


def _shards_by_dcp(name: str, tensor: Any) -> list[Shard]:
    from torch.distributed.checkpoint.planner_helpers import _create_write_items
    from torch.distributed.checkpoint.utils import find_state_dict_object

    return [
        shard_of_item(item, find_state_dict_object({name: tensor}, item.index))
        for item in _create_write_items(name, tensor)
    ]


def shard_of_item(item: Any, local: torch.Tensor) -> Shard:
    """For one of DCP's WriteItems."""
    name, data = item.index.fqn, item.tensor_data
    start = tuple(data.chunk.offsets) if len(data.chunk.offsets) == len(data.size) else (0,) * len(data.size)
    return Shard(name, _plain(local, name), data.size, start)


def shards_of(name: str, tensor: torch.Tensor) -> list[Shard]:
    if type(tensor) in _PLAIN:
        return [Shard(name, _plain(tensor, name), tensor.shape, (0,) * tensor.dim())]
    if is_dtensor(tensor) and not hasattr(tensor._local_tensor, "__create_write_items__"):
        if any(placement.is_partial() for placement in tensor.placements):
            raise CheckpointError(f'"{name}" is a DTensor with a pending reduction; redistribute() it first')
        local = _plain(tensor._local_tensor, name)
        if local.numel() == 0 and tensor.dim() == 0:
            return []
        start = _start_of(tensor.shape, tensor.device_mesh, tensor.placements, torch.distributed.get_rank())
        return [Shard(name, local, tensor.shape, start, tensor)]
    if hasattr(tensor, "__create_write_items__") or hasattr(tensor, "local_shards"):
        return _shards_by_dcp(name, tensor)
    return [Shard(name, _plain(tensor, name), tensor.shape, (0,) * tensor.dim())]
