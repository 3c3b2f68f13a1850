"""What a forward and backward pass changes, kept so that it can be put back."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from ._objects import RandomState
from ._shards import local_part


def _copy_of(tensor: torch.Tensor, on_host: bool) -> torch.Tensor:
    local = local_part(tensor).detach()
    return local.to("cpu", copy=True) if on_host else local.clone()


def _refill(tensor: torch.Tensor, copy: torch.Tensor) -> None:
    local = local_part(tensor).detach()
    # A constant buffer may be one that cannot be written, such as an expanded one.
    if local.layout is torch.strided and not local.equal(copy.to(local.device)):
        local.copy_(copy)


def _restored(now: torch.Tensor | None, then: torch.Tensor, copy: torch.Tensor) -> torch.Tensor:
    if copy.layout is not torch.strided:
        return copy.to(then.device, copy=True)
    # It may be a view of a bucket that DDP has made since, and DDP rounds differently for one that is not.
    gradient = now if now is not None and now.layout is torch.strided else then
    local_part(gradient).detach().copy_(copy)
    return gradient


class Moment:
    """The global generators, the buffers and the gradients."""

    def __init__(
        self, modules: Sequence[torch.nn.Module], parameters: Sequence[torch.Tensor], on_host: bool = False
    ) -> None:
        self._random = RandomState().state_dict()
        self._buffers = [
            (module, name, buffer, _copy_of(buffer, on_host))
            for module in modules
            for name, buffer in module._buffers.items()
            if buffer is not None and not torch.nn.parameter.is_lazy(buffer)
        ]
        self._parameters = parameters
        self._gradients = [
            None if p.grad is None else (p.grad, _copy_of(p.grad, on_host)) for p in parameters
        ]

    def restore(self) -> None:
        RandomState().load_state_dict(self._random)
        for module, name, buffer, copy in self._buffers:
            # One of another shape is a cache that has grown, and its module counts on that.
            if (now := module._buffers.get(name)) is not None and local_part(now).shape == copy.shape:
                _refill(buffer, copy)
                module._buffers[name] = buffer
        for parameter, saved in zip(self._parameters, self._gradients):
            parameter.grad = None if saved is None else _restored(parameter.grad, *saved)
