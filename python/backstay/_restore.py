"""Fits a stored state into the caller's.

It plans first, so that a state that does not fit is refused before any of it is changed. Tensors are then
filled in place. Containers and objects change last, once every rank has read its share.
"""

from __future__ import annotations

import enum
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from typing import Any, NamedTuple

import torch

from ._errors import CheckpointError, describe
from ._objects import RandomState, fields_of, give_state, is_stateful, parameters_of, state_of
from ._shards import is_dtensor, placements_of, shards_of
from ._stored import Box, Cut, Stored
from ._values import MAPPINGS, child_name, decode_leaf, dtype_name, kind_of, make_sequence

Finish = Callable[[], Any]  # makes the changes to one value, and returns it

_STATISTICS = (".running_mean", ".running_var")


class _Fit(enum.Enum):
    PLAIN = enum.auto()  # the caller's containers: all that they hold must be stored, and the rest is added
    MODULE = enum.auto()  # both must hold the same
    LOOSE = enum.auto()  # an object's state_dict(), which may be empty while the object is fresh


class _Place(NamedTuple):
    name: str
    fit: _Fit
    parameter: Any = None  # the one whose optimizer state this is

    def child(self, key: Any) -> _Place:
        return self._replace(name=child_name(self.name, key))


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return value.values()
    return value if isinstance(value, (list, tuple, deque)) else (fields_of(value) or {}).values()


def _holds_tensor(value: Any) -> bool:
    return torch.is_tensor(value) or is_stateful(value) or any(map(_holds_tensor, _children(value)))


class Template:
    """The caller's state, with each object's state_dict() taken once, since that may be a collective."""

    def __init__(self, state: Any) -> None:
        self.state = state
        self.inner: dict[int, Any] = {}
        self.dtensors: dict[tuple[int, ...], Any] = {}  # one of each shape
        self.buffers: set[int] = set()  # of modules, by address
        self._walk(state)

    def _walk(self, value: Any) -> None:
        if is_dtensor(value):
            self.dtensors.setdefault(tuple(value.shape), value)
        elif is_stateful(value):
            self.inner[id(value)] = state_of(value)
            self._walk(self.inner[id(value)])
            if isinstance(value, torch.nn.Module):
                self.buffers.update(
                    one.data_ptr()
                    for one in value.buffers()
                    if type(one) is torch.Tensor and not one.is_sparse
                )
        elif not isinstance(value, (torch.Tensor, int, float, str)):
            for child in _children(value):
                self._walk(child)


class Restore:
    def __init__(self, stored: Stored, tree: Any, template: Template, strict: bool) -> None:
        self._stored, self._template, self._strict = stored, template, strict
        self._last: list[Finish] = []
        self.cuts: list[Cut] = []
        self._finish = self._plan(tree, template.state, _Place("", _Fit.PLAIN))

    def finish(self) -> Any:
        state = self._finish()
        for finish in self._last:
            finish()
        return state

    def _misfit(self, text: str) -> CheckpointError:
        return CheckpointError(f"{self._stored.folder}: {text}")

    def _plan(self, node: Any, target: Any, place: _Place) -> Finish:
        kind = kind_of(node)
        if id(target) in self._template.inner:
            return self._object(node, target, place)
        if kind == "tensor":
            tensor = self._tensor(node, target, place)
            return lambda: tensor
        if kind == "sparse":
            return self._sparse(node, target, place)
        if kind in MAPPINGS and (
            isinstance(target, Mapping) or not _holds_tensor(target) or fields_of(target)
        ):
            return self._mapping(node, target, place)
        is_sequence = kind in ("list", "tuple", "deque")
        fits = place.fit is _Fit.LOOSE or (is_sequence and isinstance(target, (list, tuple, deque)))
        if not fits and _holds_tensor(target):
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

    def _object(self, node: Any, target: Any, place: _Place) -> Finish:
        place = place._replace(fit=_Fit.MODULE if isinstance(target, torch.nn.Module) else _Fit.LOOSE)
        if isinstance(target, torch.optim.Optimizer):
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

    def _optimizer(self, node: Any, optimizer: torch.optim.Optimizer, place: _Place) -> Finish:
        parameters = parameters_of(optimizer)
        shapes = [list(parameter.shape) for parameter in parameters]
        if kind_of(node) not in MAPPINGS or node.get("parameters", shapes) != shapes:
            raise self._misfit(f'"{place.name}" was saved for other parameters, or for them in another order')
        return self._mapping(node, self._template.inner[id(optimizer)], place._replace(parameter=parameters))

    def _mapping(self, node: Any, target: Any, place: _Place) -> Finish:
        fields = fields_of(target)
        present = fields if fields is not None else target if isinstance(target, Mapping) else {}
        # DCP turns keys into strings.
        spelled = {str(key): key for key in present}
        saved = [(decode_leaf(key), item) for key, item in node[kind_of(node)]]
        exact = {key for key, _ in saved}
        parts: dict[Any, Finish] = {}
        for key, item in saved:
            if isinstance(key, str) and key not in present and spelled.get(key, key) not in exact:
                key = spelled[key]
            if key in present or self._adds(key, present, place):
                parts[key] = self._plan(item, present.get(key), self._place_of(key, place))
        for key in present if place.fit is not _Fit.LOOSE else ():
            if key not in parts:
                self._absent(present[key], place.child(key))
        if fields is not None:
            return lambda: _set_fields(target, parts)
        if place.fit is _Fit.LOOSE or not isinstance(target, MutableMapping):
            target = MAPPINGS[kind_of(node)]()
        return lambda: _set_items(target, parts)

    def _adds(self, key: Any, present: Mapping[Any, Any], place: _Place) -> bool:
        """Whether to load what the caller's state lacks."""
        if place.fit is _Fit.MODULE and self._strict:
            raise self._misfit(
                f'it has "{place.child(key).name}", which the module lacks; strict=False skips it'
            )
        # At the top, what is left out is not wanted, as when an evaluation loads the model alone.
        return place.fit is _Fit.LOOSE or (place.fit is _Fit.PLAIN and not (present and not place.name))

    def _place_of(self, key: Any, place: _Place) -> _Place:
        child = place.child(key)
        if place.fit is _Fit.MODULE and str(key).endswith("_extra_state"):
            return child._replace(fit=_Fit.LOOSE)
        if not isinstance(place.parameter, list) or key == "state":
            return child
        number = int(key) if str(key).isdigit() else len(place.parameter)
        return child._replace(parameter=place.parameter[number] if number < len(place.parameter) else None)

    def _absent(self, target: Any, place: _Place) -> None:
        """This rank did not save it. Another may have, if layers have moved between pipeline stages."""
        if torch.is_tensor(target) and self._stored.find(place.name):
            self._tensor({"tensor": place.name}, target, place)
        elif isinstance(target, Mapping):
            for key, item in target.items():
                self._absent(item, place.child(key))
        elif self._strict:
            raise self._misfit(f'it has no "{place.name}"; strict=False leaves that as it is')

    def _sequence(self, node: Any, target: Any, place: _Place) -> Finish:
        saved = node if isinstance(node, list) else node[kind_of(node)]
        present = list(target) if isinstance(target, (list, tuple, deque)) else []
        for at in range(len(saved), len(present) if place.fit is not _Fit.LOOSE else 0):
            if is_stateful(present[at]):
                raise self._misfit(f'it has no "{place.child(at).name}"')
        present += [None] * (len(saved) - len(present))
        parts = {
            at: self._plan(item, present[at], place.child(at))
            for at, item in enumerate(saved)
            if isinstance(item, (dict, list)) or not isinstance(present[at], (int, float, str, type(None)))
        }

        def finish() -> Any:
            items = [parts[at]() if at in parts else item for at, item in enumerate(saved)]
            if isinstance(target, (list, deque)) and place.fit is not _Fit.LOOSE:
                target.clear()
                target.extend(items)
                return target
            is_named = hasattr(target, "_make") and len(target) == len(items)
            return target._make(items) if is_named else make_sequence(node, items)

        return finish

    def _sparse(self, node: Any, target: Any, place: _Place) -> Finish:
        parts = [self._plan(part, None, _Place(place.name, _Fit.LOOSE)) for part in node["sparse"]]

        def finish() -> Any:
            tensor = torch.sparse_coo_tensor(*(part() for part in parts), check_invariants=True)
            return target.detach().copy_(tensor) if place.fit is _Fit.MODULE else tensor

        return finish

    def _tensor(self, node: Any, target: Any, place: _Place) -> torch.Tensor:
        name = node["tensor"]
        box = self._stored.find(name)
        if box is None:
            raise self._misfit(f'no rank saved "{name}"')
        if not torch.is_tensor(target):
            if place.fit is not _Fit.LOOSE and _holds_tensor(target):
                raise self._misfit(f'"{name}" was saved as a tensor, and is now a {type(target).__name__}')
            target = self._allocate(box, node.get("placements"), place.parameter)
        elif (tuple(target.shape), target.dtype) != (box.shape, box.dtype):
            if place.fit is _Fit.LOOSE:
                target = self._allocate(box, node.get("placements"), place.parameter)
            elif tuple(target.shape) != box.shape:
                raise self._misfit(
                    f'"{name}" has the shape {list(box.shape)}, and is now {list(target.shape)}'
                )
            elif self._strict:
                types = f"{dtype_name(box.dtype)}, and is now {dtype_name(target.dtype)}"
                raise self._misfit(f'"{name}" is {types}; strict=False converts it')
        for shard in shards_of(name, target):
            # DDP's buffers differ between steps, and it takes rank 0's for all.
            is_buffer = shard.local.data_ptr() in self._template.buffers or name.endswith(_STATISTICS)
            self.cuts += self._stored.plan(shard, self._strict and not is_buffer)
        return target

    def _allocate(self, box: Box, placements: list[Any] | None, parameter: Any) -> torch.Tensor:
        """A tensor for what the state lacks, laid out as its parameter or its like is now."""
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
        # It was saved whole, and is sharded now.
        if parameter is None and box.shape and box.shape in dtensors and box.dtype.is_floating_point:
            return torch.empty_like(dtensors[box.shape], dtype=box.dtype)
        return torch.empty(box.shape, dtype=box.dtype, device="cpu")


def _set_items(target: Any, parts: Mapping[Any, Finish]) -> Any:
    for key, finish in parts.items():
        target[key] = finish()
    return target


def _set_fields(target: Any, parts: Mapping[Any, Finish]) -> Any:
    for key, finish in parts.items():
        if not str(key).startswith("__"):
            object.__setattr__(target, key, finish())  # also of a frozen dataclass
    return target
