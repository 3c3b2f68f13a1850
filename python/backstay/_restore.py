"""Fits a stored state into the caller's.

It plans first, so that wrong keys, shapes and types are refused before anything is changed. Tensors are then
filled in place. Containers and objects change last, once every rank has read its share.
"""

from __future__ import annotations

import copy
import enum
from collections import defaultdict, deque
from collections.abc import Mapping, MutableMapping
from types import SimpleNamespace
from typing import Any

import torch

from ._errors import CheckpointError, describe
from ._objects import RandomState, fields_of, give_state, is_optimizer, is_stateful, parameters_of, plain_key
from ._stored import Stored
from ._targets import Targets
from ._template import Finish, Fit, Place, Template, holds_tensor, memory_of
from ._values import MAPPINGS, decode_leaf, kind_of, make_sequence

# Exactly these: a member of an enum may be an int or a str too.
_PLAIN = frozenset({bool, int, float, str, type(None)})


class Restore:
    def __init__(self, stored: Stored, tree: Any, template: Template, strict: bool) -> None:
        self._stored, self._template, self._strict = stored, template, strict
        self._last: list[Finish] = []
        self._targets = Targets(stored, template, strict)
        self.cuts = self._targets.cuts
        self.unfilled: list[str] = []  # what holds tensors, and strict=False leaves as it is
        self._owners: list[
            tuple[str, str | None, Any]
        ] = []  # an optimizer, and a parameter's name then and now
        self._finish = self._plan(tree, template.state, Place("", Fit.PLAIN))
        for optimizer, name, parameter in self._owners:
            then, now = self._targets.memory_by_name.get(name or ""), memory_of(parameter)
            if then and now and then != now and now in self._targets.memory_by_name.values():
                raise self._other_parameters(optimizer)

    def finish(self) -> Any:
        state = self._finish()
        for finish in self._last:
            finish()
        return state

    def _misfit(self, text: str) -> CheckpointError:
        return CheckpointError(f"{self._stored.folder}: {text}")

    def _other_parameters(self, optimizer: str) -> CheckpointError:
        return self._misfit(f'"{optimizer}" was saved for other parameters, or for them in another order')

    def _plan(self, node: Any, target: Any, place: Place) -> Finish:
        kind = kind_of(node)
        if id(target) in self._template.inner:
            return self._object(node, target, place)
        if kind == "tensor":
            return self._targets.plan(node, target, place)
        if kind == "sparse":
            return self._sparse(node, target, place)
        if kind in MAPPINGS and (
            isinstance(target, Mapping) or not holds_tensor(target) or fields_of(target)
        ):
            return self._mapping(node, target, place)
        is_sequence = kind in ("list", "tuple", "deque")
        fits = place.fit is Fit.LOOSE or (is_sequence and isinstance(target, (list, tuple, deque)))
        if not fits and holds_tensor(target):
            raise self._misfit(f'"{place.name}" was saved as a {kind}, and is now a {type(target).__name__}')
        if kind in MAPPINGS:
            return self._mapping(node, None, place)
        return self._sequence(node, target, place) if is_sequence else self._leaf(node, target)

    def _leaf(self, node: Any, target: Any) -> Finish:
        value = decode_leaf(node)
        if isinstance(target, enum.Enum):
            value = type(target)(value)
        in_place = kind_of(node) == "array" and type(target) is type(value) and target.flags.writeable
        if not in_place or (target.shape, target.dtype) != (value.shape, value.dtype):
            return lambda: value

        def finish() -> Any:
            target[...] = value
            return target

        return finish

    def _object(self, node: Any, target: Any, place: Place) -> Finish:
        place = place._replace(fit=Fit.MODULE if isinstance(target, torch.nn.Module) else Fit.LOOSE)
        if is_optimizer(target):
            inner = self._optimizer(node, target, place)
        else:
            inner = self._plan(node, self._template.inner[id(target)], place)

        def give() -> Any:
            try:
                give_state(target, inner())
            except Exception as error:
                raise self._misfit(f'"{place.name}" refused its state: {describe(error)}') from error
            return target

        if not isinstance(target, RandomState):
            return give
        # Other objects may draw random numbers while they take their state.
        self._last.append(give)
        return lambda: target

    def _optimizer(self, node: Any, optimizer: torch.optim.Optimizer, place: Place) -> Finish:
        parameters = parameters_of(optimizer)
        shapes = [list(parameter.shape) for parameter in parameters]
        if kind_of(node) not in MAPPINGS or node.get("parameters", shapes) != shapes:
            raise self._other_parameters(place.name)
        kind = type(optimizer).__name__
        if node.get("optimizer", kind) != kind and not _has_options(node, optimizer):
            raise self._misfit(f'"{place.name}" was saved by {node["optimizer"]}, and is now {kind}')
        self._owners += [(place.name, name, one) for name, one in zip(node.get("names", []), parameters)]
        return self._mapping(node, self._template.inner[id(optimizer)], place._replace(parameter=parameters))

    def _mapping(self, node: Any, target: Any, place: Place) -> Finish:
        fields = fields_of(target)
        present = fields if fields is not None else target if isinstance(target, Mapping) else {}
        # DCP turns keys into strings.
        spelled = {str(key): key for key in present}
        saved = [(decode_leaf(key), item) for key, item in node[kind_of(node)]]
        if place.fit is Fit.MODULE:
            saved = _without_wrappers(saved, present)
        exact = {key for key, _ in saved}
        parts: dict[Any, Finish] = {}
        for key, item in saved:
            if isinstance(key, str) and key not in present and spelled.get(key, key) not in exact:
                key = spelled[key]
            if key in present or self._adds(key, present, place):
                parts[key] = self._plan(item, present.get(key), self._place_of(key, place))
        for key in present if place.fit is not Fit.LOOSE else ():
            if key not in parts:
                self._absent(present[key], place.child(key))
        if fields is not None or (kind_of(node) == "record" and not isinstance(target, Mapping)):
            return lambda: _set_fields(SimpleNamespace() if fields is None else target, parts)
        if place.fit is Fit.LOOSE and isinstance(target, defaultdict):
            target = copy.copy(target)
            target.clear()
        elif place.fit is Fit.LOOSE or not isinstance(target, MutableMapping):
            target = MAPPINGS[kind_of(node)]()
        return lambda: _set_items(target, parts)

    def _adds(self, key: Any, present: Mapping[Any, Any], place: Place) -> bool:
        """Whether to load what the caller's state lacks."""
        if place.fit is Fit.MODULE and self._strict:
            raise self._misfit(
                f'it has "{place.child(key).name}", which the module lacks; strict=False skips it'
            )
        # At the top, what is left out is not wanted, as when an evaluation loads the model alone.
        return place.fit is Fit.LOOSE or (place.fit is Fit.PLAIN and not (present and not place.name))

    def _place_of(self, key: Any, place: Place) -> Place:
        child = place.child(key)
        if place.fit is Fit.MODULE and str(key).endswith("_extra_state"):
            return child._replace(fit=Fit.LOOSE)
        if not isinstance(place.parameter, list) or key == "state":
            return child
        number = int(key) if str(key).isdigit() else len(place.parameter)
        return child._replace(parameter=place.parameter[number] if number < len(place.parameter) else None)

    def _absent(self, target: Any, place: Place) -> None:
        """This rank did not save it. Another may have, if layers have moved between pipeline stages."""
        if torch.is_tensor(target) and self._stored.find(place.name):
            self._targets.plan({"tensor": place.name}, target, place)
        elif isinstance(target, Mapping):
            for key, item in target.items():
                self._absent(item, place.child(key))
        elif self._strict:
            raise self._misfit(f'it has no "{place.name}"; strict=False leaves that as it is')
        elif holds_tensor(target):
            self.unfilled.append(place.name)

    def _sequence(self, node: Any, target: Any, place: Place) -> Finish:
        saved = node if isinstance(node, list) else node[kind_of(node)]
        present = list(target) if isinstance(target, (list, tuple, deque)) else []
        for at in range(len(saved), len(present) if place.fit is not Fit.LOOSE else 0):
            if is_stateful(present[at]) or (self._strict and holds_tensor(present[at])):
                raise self._misfit(f'it has no "{place.child(at).name}"')
        present += [None] * (len(saved) - len(present))
        parts = {
            at: self._plan(item, present[at], place.child(at))
            for at, item in enumerate(saved)
            if isinstance(item, (dict, list)) or type(present[at]) not in _PLAIN
        }

        def finish() -> Any:
            items = [parts[at]() if at in parts else item for at, item in enumerate(saved)]
            if isinstance(target, (list, deque)) and place.fit is not Fit.LOOSE:
                target.clear()
                target.extend(items)
                return target
            is_named = hasattr(target, "_make") and len(target) == len(items)
            return target._make(items) if is_named else make_sequence(node, items)

        return finish

    def _sparse(self, node: Any, target: Any, place: Place) -> Finish:
        parts = [self._plan(part, None, Place(place.name, Fit.LOOSE)) for part in node["sparse"]]

        def finish() -> Any:
            tensor = torch.sparse_coo_tensor(*(part() for part in parts), check_invariants=True)
            return target.detach().copy_(tensor) if place.fit is Fit.MODULE else tensor

        return finish


def _has_options(node: Any, optimizer: torch.optim.Optimizer) -> bool:
    """As Adam's state has for AdamW."""
    groups = dict(node[kind_of(node)])["param_groups"]
    return all(set(optimizer.defaults) <= {key for key, _ in group[kind_of(group)]} for group in groups)


def _without_wrappers(saved: list[tuple[Any, Any]], present: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    """The keys of a compiled model's or DDP's own state_dict(), as the module itself has them."""
    keys = [plain_key(str(key)) for key, _ in saved]
    if all(key.startswith("module.") and key not in present for key in keys):
        keys = [key.removeprefix("module.") for key in keys]
    return [(key, item) for key, (_, item) in zip(keys, saved)]


def _set_items(target: Any, parts: Mapping[Any, Finish]) -> Any:
    for key, finish in parts.items():
        target[key] = finish()
    return target


def _set_fields(target: Any, parts: Mapping[Any, Finish]) -> Any:
    for key, finish in parts.items():
        if not str(key).startswith("__"):
            object.__setattr__(target, key, finish())  # also of a frozen dataclass
    return target
