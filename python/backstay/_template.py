"""The caller's state, as a load sees it."""

from __future__ import annotations

import enum
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import torch

from ._objects import fields_of, is_stateful, state_of
from ._shards import is_dtensor
from ._values import child_name

Finish = Callable[[], Any]  # makes the changes to one value, and returns it


class Fit(enum.Enum):
    PLAIN = enum.auto()  # the caller's containers: all that they hold must be stored, and the rest is added
    MODULE = enum.auto()  # both must hold the same
    LOOSE = enum.auto()  # an object's state_dict(), which may be empty while the object is fresh


class Place(NamedTuple):
    name: str
    fit: Fit
    parameter: Any = None  # the one whose optimizer state this is

    def child(self, key: Any) -> Place:
        return self._replace(name=child_name(self.name, key))


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return value.values()
    return value if isinstance(value, (list, tuple, deque)) else (fields_of(value) or {}).values()


def holds_tensor(value: Any) -> bool:
    return torch.is_tensor(value) or is_stateful(value) or any(map(holds_tensor, _children(value)))


def memory_of(value: Any) -> tuple[Any, ...] | None:
    """Equal for tensors that are one and the same memory. None if it has none."""
    local = value._local_tensor if is_dtensor(value) else value
    if type(local) not in (torch.Tensor, torch.nn.Parameter) or local.layout is not torch.strided:
        return None
    return (local.device, local.data_ptr(), local.shape, local.stride())


class Template:
    """Each object's state_dict() is taken once, since that may be a collective."""

    def __init__(self, state: Any) -> None:
        self.state = state
        self.inner: dict[int, Any] = {}  # by the object's id
        self.dtensors: dict[tuple[int, ...], Any] = {}  # one of each shape
        self.of_modules: set[Any] = set()  # by memory_of()
        self.buffers: set[Any] = set()
        self._walk(state)

    def _walk(self, value: Any) -> None:
        if is_dtensor(value):
            self.dtensors.setdefault(tuple(value.shape), value)
        elif is_stateful(value):
            self.inner[id(value)] = inner = state_of(value)
            self._walk(inner)
            if isinstance(value, torch.nn.Module):
                self.of_modules.update(filter(None, map(memory_of, inner.values())))
                self.buffers.update(filter(None, map(memory_of, value.buffers())))
        elif not isinstance(value, (torch.Tensor, int, float, str)):
            for child in _children(value):
                self._walk(child)
