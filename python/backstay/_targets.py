"""Chooses the tensor that each stored one is read into: the caller's own if it fits, or a new one."""

from __future__ import annotations

import sys
from typing import Any

import torch

from ._errors import CheckpointError
from ._replicas import content_prints
from ._shards import is_dtensor, placements_of, shards_of
from ._stored import Box, Cut, Stored
from ._template import Finish, Fit, Place, Template, holds_tensor, memory_of
from ._values import dtype_name

_STATISTICS = (".running_mean", ".running_var")


def _are_equal(one: torch.Tensor, other: torch.Tensor) -> bool:
    first, second = content_prints([shards_of("", tensor)[0].local.contiguous() for tensor in (one, other)])
    return first == second


class Targets:
    def __init__(self, stored: Stored, template: Template, strict: bool) -> None:
        self._stored, self._template, self._strict = stored, template, strict
        self.cuts: list[Cut] = []
        self._filled: dict[Any, Box] = {}  # by memory_of() the target
        self.memory_by_name: dict[str, Any] = {}

    def plan(self, node: Any, target: Any, place: Place) -> Finish:
        name = node["tensor"]
        box = self._stored.find(name)
        if box is None:
            raise self._misfit(f'no rank saved "{name}"')
        # DDP's buffers differ between steps, and it takes rank 0's for all.
        is_buffer = memory_of(target) in self._template.buffers or name.endswith(_STATISTICS)
        fits = self._fits(box, target, place)
        if not fits:
            target = self._allocate(box, node.get("placements"), place)
        is_taken = self._is_taken(box, target, place)
        if fits and not is_taken:
            self.memory_by_name[name] = memory_of(target)
        filled = torch.empty_like(target) if is_taken else target
        for shard in shards_of(name, filled):
            self.cuts += self._stored.plan(shard, self._strict and not is_buffer)

        def finish() -> torch.Tensor:
            if not is_taken or _are_equal(filled, target):
                return target
            if place.fit is Fit.MODULE and self._strict:
                raise CheckpointError(f'"{name}" is tied to another tensor, and was saved with other values')
            return filled

        return finish

    def _misfit(self, text: str) -> CheckpointError:
        return CheckpointError(f"{self._stored.folder}: {text}")

    def _fits(self, box: Box, target: Any, place: Place) -> bool:
        """False if it may be replaced instead."""
        if not torch.is_tensor(target):
            if place.fit is not Fit.LOOSE and holds_tensor(target):
                raise self._misfit(
                    f'"{box.name}" was saved as a tensor, and is now a {type(target).__name__}'
                )
            return False
        # A lazy layer, or an observer's buffer, takes its shape in load_state_dict().
        if torch.nn.parameter.is_lazy(target):
            return False
        if tuple(target.shape) != box.shape:
            if place.fit is Fit.LOOSE or (
                place.fit is Fit.MODULE and memory_of(target) in self._template.buffers
            ):
                return False
            raise self._misfit(
                f'"{box.name}" has the shape {list(box.shape)}, and is now {list(target.shape)}'
            )
        if target.dtype != box.dtype and place.fit is not Fit.LOOSE and self._strict:
            types = f"{dtype_name(box.dtype)}, and is now {dtype_name(target.dtype)}"
            raise self._misfit(f'"{box.name}" is {types}; strict=False converts it')
        return bool(target.dtype == box.dtype or place.fit is not Fit.LOOSE)

    def _is_taken(self, box: Box, target: torch.Tensor, place: Place) -> bool:
        """Whether another key fills this memory, perhaps with other values. A module has the first right."""
        memory = memory_of(target)
        if memory is None or not all(memory[2]):
            return False
        if memory in self._filled:
            first = self._filled[memory]
            is_tied = first.offset is not None and first._replace(name=box.name) == box
            return not (is_tied or (first.print and first.print == box.print and first.sizes == box.shape))
        if place.fit is not Fit.MODULE and memory in self._template.of_modules:
            return True
        self._filled[memory] = box
        return False

    def _allocate(self, box: Box, placements: list[Any] | None, place: Place) -> torch.Tensor:
        """A tensor for what the state lacks, laid out as its parameter or its like is now."""
        parameter = place.parameter
        if torch.is_tensor(parameter) and parameter.dim() and tuple(parameter.shape) == box.shape:
            return torch.empty_like(parameter, dtype=box.dtype)
        dtensors = self._template.dtensors
        if placements is not None and (is_dtensor(parameter) or dtensors):
            like = (
                parameter if is_dtensor(parameter) else dtensors.get(box.shape, next(iter(dtensors.values())))
            )
            fits = len(placements) == like.device_mesh.ndim and "other" not in placements
            if tuple(like.shape) == box.shape and (not fits or placements_of(like) == placements):
                return torch.empty_like(like, dtype=box.dtype)
            module = sys.modules["torch.distributed.tensor"]
            dims = placements if fits else [None] * like.device_mesh.ndim
            layout = [module.Replicate() if dim is None else module.Shard(dim) for dim in dims]
            return module.empty(box.shape, dtype=box.dtype, device_mesh=like.device_mesh, placements=layout)
        # An optimizer's plain state_dict(), from a job that was not sharded for one that is.
        is_moment = parameter is None and box.shape and "state" in place.name.split(".")
        if is_moment and box.shape in dtensors and self._stored.is_unsharded:
            return torch.empty_like(dtensors[box.shape], dtype=box.dtype)
        return torch.empty(box.shape, dtype=box.dtype, device="cpu")
