"""Which tensors may be copied during the next forward and backward pass: those that only a step changes."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._errors import CheckpointError
from ._objects import parameters_of
from ._replicas import content_prints
from ._shards import Shard


def _unwrapped(optimizer: Any) -> torch.optim.Optimizer:
    # Accelerate's and Lightning's wrappers do not run hooks of their own.
    while isinstance(getattr(optimizer, "optimizer", None), torch.optim.Optimizer):
        optimizer = optimizer.optimizer
    if not isinstance(optimizer, torch.optim.Optimizer):
        raise TypeError(f"optimizer must be a torch.optim.Optimizer or a list of them, not {optimizer!r}")
    return optimizer


def _memory_of(tensor: torch.Tensor) -> tuple[int, int]:
    local = (
        tensor
        if type(tensor) in (torch.Tensor, torch.nn.Parameter)
        else getattr(tensor, "_local_tensor", tensor)
    )
    return local.data_ptr(), local.nbytes


def _stepped_memory(optimizer: torch.optim.Optimizer) -> set[tuple[int, int]]:
    # The replay of a CUDA graph would step it without running the hook.
    if any(group.get("capturable") for group in optimizer.param_groups):
        return set()
    trained = [parameter for parameter in parameters_of(optimizer) if parameter.requires_grad]
    states = [state for state in optimizer.state.values() if isinstance(state, dict)]
    moments = [item for state in states for item in state.values() if isinstance(item, torch.Tensor)]
    return {_memory_of(tensor) for tensor in trained + moments if tensor.layout is torch.strided}


def versions(shards: Sequence[Shard]) -> list[int]:
    return [shard.local._version + (0 if shard.whole is None else shard.whole._version) for shard in shards]


class Overlap:
    """A parameter can change outside the step too, as an embedding with max_norm does, and through `.data` it
    does so without a trace. So each is first copied at once and watched until the next step. Only one that
    kept its bytes is left for later from then on.
    """

    def __init__(self, finish_copy: Callable[[], None]) -> None:
        self._finish_copy = finish_copy
        self._hooks: weakref.WeakKeyDictionary[torch.optim.Optimizer, Any] = weakref.WeakKeyDictionary()
        self._is_still: dict[str, bool] = {}
        self._on_trial: list[tuple[Shard, int, int]] = []  # with its print and its version

    def split(self, shards: Sequence[Shard], optimizers: Any) -> tuple[list[Shard], list[Shard]]:
        """Those to copy now, and those that can wait until one of the optimizers steps."""
        stepped: set[tuple[int, int]] = set()
        for optimizer in map(
            _unwrapped, optimizers if isinstance(optimizers, (list, tuple)) else [optimizers]
        ):
            self._hook(optimizer)
            stepped |= _stepped_memory(optimizer)
        now: list[Shard] = []
        later: list[Shard] = []
        unknown = []
        for shard in shards:
            local = shard.local
            may_wait = (local.is_cpu or local.is_cuda) and (local.data_ptr(), local.nbytes) in stepped
            (later if may_wait and self._is_still.get(shard.name) else now).append(shard)
            if may_wait and shard.name not in self._is_still:
                unknown.append(shard)
        prints = content_prints([shard.local for shard in unknown]) if unknown else []
        self._on_trial = list(zip(unknown, prints, versions(unknown)))
        return now, later

    def check_unchanged(self, shards: Sequence[Shard], before: Sequence[int]) -> None:
        changed = [shard.name for shard, old, new in zip(shards, before, versions(shards)) if old != new]
        if changed:
            self._is_still.update(dict.fromkeys(changed, False))
            raise CheckpointError(
                f'"{changed[0]}" was changed outside the optimizer\'s step while it was being copied. '
                "Call wait() before such a change, or save without `optimizer`"
            )

    def forget_trial(self) -> None:
        self._on_trial = []

    def close(self) -> None:
        self.forget_trial()
        for handle in self._hooks.values():
            handle.remove()

    def _hook(self, optimizer: torch.optim.Optimizer) -> None:
        if optimizer not in self._hooks:
            hook = torch.compiler.disable(lambda *_: self._before_step())
            self._hooks[optimizer] = optimizer.register_step_pre_hook(hook)

    def _before_step(self) -> None:
        self._finish_copy()
        trial, self._on_trial = self._on_trial, []
        if trial:
            shards = [shard for shard, _, _ in trial]
            after = zip(content_prints([shard.local for shard in shards]), versions(shards))
            for (shard, *before), now in zip(trial, after):
                self._is_still[shard.name] = self._is_still.get(shard.name, True) and tuple(before) == now
