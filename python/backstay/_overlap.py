"""Which tensors may be copied during the next forward and backward pass: those that only a step changes."""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import torch

from ._errors import CheckpointError
from ._objects import parameters_of
from ._replicas import content_prints
from ._shards import Shard, local_part

_SAMPLED = 8


def _unwrapped(optimizer: Any) -> torch.optim.Optimizer:
    # Accelerate's and Lightning's wrappers do not run hooks of their own.
    while isinstance(getattr(optimizer, "optimizer", None), torch.optim.Optimizer):
        optimizer = optimizer.optimizer
    if not isinstance(optimizer, torch.optim.Optimizer):
        raise TypeError(f"optimizer must be a torch.optim.Optimizer or a list of them, not {optimizer!r}")
    return optimizer


def _trained_by(optimizer: torch.optim.Optimizer) -> dict[int, int]:
    """Its parameters' sizes by address, since a module gives views of them."""
    trained = [local_part(parameter) for parameter in parameters_of(optimizer) if parameter.requires_grad]
    return {tensor.data_ptr(): tensor.nbytes for tensor in trained if tensor.layout is torch.strided}


def _moments_of(optimizer: torch.optim.Optimizer) -> list[Any]:
    states = (state.values() if isinstance(state, dict) else [state] for state in optimizer.state.values())
    return list(chain.from_iterable(states))


def versions(shards: Sequence[Shard]) -> list[int]:
    return [shard.local._version + (0 if shard.whole is None else shard.whole._version) for shard in shards]


@functools.lru_cache(maxsize=1024)
def _diagonal(shape: torch.Size, strides: tuple[int, ...]) -> tuple[tuple[int], tuple[int]]:
    count = min(_SAMPLED, max(shape, default=1))
    return (count,), (sum((size - 1) // max(count - 1, 1) * stride for size, stride in zip(shape, strides)),)


def _sample(tensor: torch.Tensor) -> torch.Tensor:
    """Elements from its start to near its end, the same ones in any layout."""
    return tensor.as_strided(*_diagonal(tensor.shape, tensor.stride()))


class Witness:
    """Tells whether shards changed between a save's call and their copy. Version counters miss a change
    through `.data`, as when an average is swapped in, so it also keeps a few elements of each parameter.
    """

    def __init__(
        self, shards: Sequence[Shard], parameters: set[int], moments: Sequence[torch.Tensor]
    ) -> None:
        self._shards, self._versions = shards, versions(shards)
        self._moments = [(moment, moment._version) for moment in moments]
        alike: dict[tuple[Any, ...], list[int]] = {}
        for place, shard in enumerate(shards):
            if shard.local.data_ptr() in parameters and shard.local.numel():
                alike.setdefault((shard.local.device, shard.local.dtype), []).append(place)
        with torch.no_grad():
            self._samples = [
                (places, torch.cat([_sample(shards[place].local) for place in places]))
                for places in alike.values()
            ]

    def changed(self, staged: Callable[[int], torch.Tensor | None]) -> list[str]:
        """`staged` gives the copy of the shard at a place, if this rank has made one."""
        places = [
            place for place, version in enumerate(versions(self._shards)) if version != self._versions[place]
        ]
        for sampled, joined in self._samples:
            sizes = [len(_sample(self._shards[place].local)) for place in sampled]
            for place, before in zip(sampled, joined.cpu().split(sizes)):
                copy = staged(place)
                if copy is not None and not _bytes(_sample(copy)).equal(_bytes(before)):
                    places.append(place)
        reset = any(moment._version != version for moment, version in self._moments)
        return [self._shards[place].name for place in places] + ["the optimizer's state"] * reset


def _bytes(vector: torch.Tensor) -> torch.Tensor:
    return torch.empty(len(vector), dtype=vector.dtype, device="cpu").copy_(vector).view(torch.uint8)


class Overlap:
    """A parameter can change outside the step too, as an embedding with max_norm does, and through `.data` it
    does so without a trace. So each is first copied at once and watched until the next step. Only one that
    kept its bytes is left for later from then on.
    """

    def __init__(
        self, finish_copy: Callable[[], None], holding: Callable[[], contextlib.AbstractContextManager[None]]
    ) -> None:
        self._finish_copy, self._holding = finish_copy, holding
        self._hooks: weakref.WeakKeyDictionary[torch.optim.Optimizer, Any] = weakref.WeakKeyDictionary()
        self.parameters: set[int] = set()  # by address, as of the last split()
        self._still_moments: set[int] = set()  # by id
        self._is_still: dict[str, bool] = {}
        self._on_trial: list[tuple[Shard, int, int]] = []  # with its print and its version

    def watch(self, given: Any) -> list[torch.optim.Optimizer]:
        """The optimizers whose steps will wait for a copy."""
        optimizers = map(_unwrapped, given if isinstance(given, (list, tuple)) else [given])
        # The replay of a CUDA graph would step one without running the hook.
        watched = [
            one for one in optimizers if not any(group.get("capturable") for group in one.param_groups)
        ]
        for optimizer in watched:
            self._hook(optimizer)
        return watched

    def resting(self, optimizers: Sequence[torch.optim.Optimizer]) -> list[torch.Tensor]:
        """Their moments that an earlier split() has left for later."""
        moments = chain.from_iterable(map(_moments_of, optimizers))
        return [
            item for item in moments if id(item) in self._still_moments and isinstance(item, torch.Tensor)
        ]

    def split(self, shards: Sequence[Shard], optimizers: Sequence[Any]) -> tuple[list[Shard], list[Shard]]:
        """Those to copy now, and those that can wait until one of the optimizers steps."""
        parameters: dict[int, int] = {}
        moments: set[int] = set()
        for optimizer in optimizers:
            parameters.update(_trained_by(optimizer))
            moments.update(map(id, _moments_of(optimizer)))
        self.parameters = set(parameters)
        self._still_moments &= moments
        now: list[Shard] = []
        later: list[Shard] = []
        unknown = []
        for shard in shards:
            name, local, _, _, whole = shard
            identity = id(local if whole is None else whole)
            is_stepped = identity in moments or parameters.get(local.data_ptr()) == local.nbytes
            is_still = self._is_still.get(name) if is_stepped and (local.is_cpu or local.is_cuda) else False
            (later if is_still else now).append(shard)
            if is_still is None:
                unknown.append(shard)
            elif is_still and identity in moments:
                self._still_moments.add(identity)
        prints = content_prints([shard.local for shard in unknown]) if unknown else []
        self._on_trial = list(zip(unknown, prints, versions(unknown)))
        return now, later

    def refuse(self, changed: Sequence[str]) -> None:
        """Fails the save if a Witness has named any. Later saves copy those at once."""
        if changed:
            self._is_still.update(dict.fromkeys(changed, False))
            self._still_moments.clear()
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
        with self._holding():
            self._finish_copy()
            self._end_trial()

    def _end_trial(self) -> None:
        trial, self._on_trial = self._on_trial, []
        if trial:
            shards = [shard for shard, _, _ in trial]
            after = zip(content_prints([shard.local for shard in shards]), versions(shards))
            for (shard, *before), now in zip(trial, after):
                self._is_still[shard.name] = self._is_still.get(shard.name, True) and tuple(before) == now
