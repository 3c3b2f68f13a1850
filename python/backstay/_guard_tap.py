"""Measures a rank's own gradients as autograd hands them over, before anything has reduced them."""

from __future__ import annotations

import contextlib
import functools
import sys
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from ._guard_measure import extremes, sketch
from ._objects import plain_key


def fsdp_modules(model: torch.nn.Module) -> list[torch.nn.Module]:
    kind = getattr(sys.modules.get("torch.distributed.fsdp"), "FSDPModule", ())
    return [module for module in model.modules() if isinstance(module, kind)]


class Tapped:
    """What one forward and backward pass gave, by the parameters' places. It is still on their devices."""

    def __init__(self, sketches: bool) -> None:
        self.extremes: dict[int, list[torch.Tensor]] = {}
        self.sketches: dict[int, torch.Tensor] = {}
        self._wants_sketches = sketches

    def take(self, place: int, gradients: Sequence[torch.Tensor | None]) -> None:
        if (gradient := gradients[0]) is None:
            return
        self.extremes.setdefault(place, []).extend(extremes(gradient))
        if self._wants_sketches:
            self.sketches[place] = sketch(gradient) + self.sketches.get(place, 0)


class Tap:
    """Its hooks are on the parameters only while it is open, so the model can be copied and pickled."""

    def __init__(self, model: torch.nn.Module) -> None:
        named = dict(model.named_parameters())
        self.names = [plain_key(name).removeprefix("module.") for name in named]
        self.parameters = list(named.values())
        self._tapped: Tapped | None = None
        self._hooks = contextlib.ExitStack()
        self._nodes: dict[int, Any] = {}  # by the parameter's id; a node that nobody holds is made anew
        self._sharded: set[int] = set()
        self._follow_fsdp(model)

    @contextlib.contextmanager
    def open(self, sketches: bool) -> Iterator[Tapped]:
        self._tapped = Tapped(sketches)
        try:
            with self._hooks:
                for place, parameter in enumerate(self.parameters):
                    self._hook(place, parameter)
                yield self._tapped
        finally:
            self._tapped = None
            self._nodes.clear()

    def _hook(self, place: int, parameter: torch.Tensor) -> None:
        tapped = self._tapped
        if tapped is None or not parameter.requires_grad or not parameter.is_leaf:
            return
        if id(parameter) in self._nodes or id(parameter) in self._sharded:
            return
        # The node's pre-hooks run after all of the tensor's hooks, and DDP's hook runs after the node.
        self._nodes[id(parameter)] = node = torch.autograd.graph.get_gradient_edge(parameter).node
        self._hooks.enter_context(node.register_prehook(functools.partial(tapped.take, place)))
        if parameter._post_accumulate_grad_hooks:  # these come between the two, and may change it
            self._hooks.enter_context(
                parameter.register_post_accumulate_grad_hook(lambda done: tapped.take(place, [done.grad]))
            )

    def _follow_fsdp(self, model: torch.nn.Module) -> None:
        """FSDP2 puts whole parameters in place of the shards for a forward pass. They get the gradient."""
        places = {id(parameter): place for place, parameter in enumerate(self.parameters)}
        for module in reversed(fsdp_modules(model)):  # the inner ones take their parameters first
            slots = [
                (places[id(parameter)], owner, name)
                for owner in module.modules()
                for name, parameter in owner.named_parameters(recurse=False)
                if id(parameter) not in self._sharded and hasattr(parameter, "device_mesh")
            ]
            self._sharded.update(id(self.parameters[place]) for place, _, _ in slots)
            handle = module.register_forward_pre_hook(_unsharded_hook(weakref.ref(self), slots))
            weakref.finalize(self, handle.remove)


def _unsharded_hook(tap: weakref.ref[Tap], slots: Sequence[tuple[int, Any, str]]) -> Any:
    def hook(*_: object) -> None:
        if (alive := tap()) is not None:
            for place, owner, name in slots:
                alive._hook(place, getattr(owner, name))

    return torch.compiler.disable(hook)
