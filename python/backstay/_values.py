"""Plain values as JSON, and back with no code from the checkpoint. See docs/checkpoint-format.md."""

from __future__ import annotations

import base64
import enum
import math
import sys
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

import torch

from ._errors import CheckpointError

MAPPINGS: dict[str, Callable[[], Any]] = {
    "dict": dict,
    "ordered_dict": OrderedDict,
    "counter": Counter,
    "record": dict,
}


def kind_of(node: Any) -> str:
    if isinstance(node, dict):
        return str(next(iter(node)))
    return "list" if isinstance(node, list) else "value"


def child_name(name: str, key: Any) -> str:
    return f"{name}.{key}" if name else str(key)


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def dtype_named(name: str) -> torch.dtype:
    # Not getattr(), which imports some of PyTorch's modules by name.
    dtype = vars(torch).get(name)
    if not isinstance(dtype, torch.dtype):
        raise CheckpointError(f"the checkpoint uses the type {name}, which PyTorch {torch.__version__} lacks")
    return dtype


def _text(data: Any) -> str:
    return base64.b64encode(data).decode()


def encode_leaf(value: Any, name: str) -> Any:
    """Anything but a tensor, or a container that may hold one."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)) and value.dtype.kind in "biufcSUmM":
        kind = "array" if isinstance(value, numpy.ndarray) else "scalar"
        return {kind: [value.dtype.str, list(value.shape), _text(value.tobytes())]}
    if isinstance(value, enum.Enum):
        return encode_leaf(value.value, name)
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        return int(value) if -(2**63) <= value < 2**63 else {"int": hex(value)}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"float": repr(float(value))}
    if isinstance(value, complex):
        return {"complex": [encode_leaf(value.real, name), encode_leaf(value.imag, name)]}
    if isinstance(value, (bytes, bytearray)):
        return {"bytes" if isinstance(value, bytes) else "bytearray": _text(value)}
    if isinstance(value, torch.Size):
        return {"size": list(value)}
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    for container in (tuple, set, frozenset):
        if isinstance(value, container):
            return {container.__name__: [encode_leaf(item, name) for item in value]}
    if isinstance(value, torch.dtype):
        return {"dtype": dtype_name(value)}
    if isinstance(value, (torch.device, PurePath)):
        return {"path" if isinstance(value, PurePath) else "device": str(value)}
    raise CheckpointError(
        f'cannot save "{name}", a {type(value).__module__}.{type(value).__qualname__}: a checkpoint holds no '
        "code. Give it state_dict() and load_state_dict(), or save plain values in its place"
    )


def _numpy_array(fields: list[Any]) -> Any:
    import numpy

    dtype, shape, data = fields
    if not numpy.dtype(dtype).itemsize:  # the empty string
        return numpy.zeros(shape, dtype)
    return numpy.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()


def _items(nodes: list[Any]) -> list[Any]:
    return [decode_leaf(node) for node in nodes]


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "array": _numpy_array,
    "bytearray": lambda text: bytearray(base64.b64decode(text)),
    "bytes": base64.b64decode,
    "complex": lambda nodes: complex(*_items(nodes)),
    "device": torch.device,
    "dtype": dtype_named,
    "float": float,
    "frozenset": lambda nodes: frozenset(_items(nodes)),
    "int": lambda text: int(text, 16),
    "path": Path,
    "range": lambda numbers: range(*numbers),
    "scalar": lambda fields: _numpy_array(fields)[()],
    "set": lambda nodes: set(_items(nodes)),
    "size": torch.Size,
    "tuple": lambda nodes: tuple(_items(nodes)),
}


def decode_leaf(node: Any) -> Any:
    kind = kind_of(node)
    if kind == "value":
        return node
    if kind not in _DECODERS:
        raise CheckpointError(
            f'the checkpoint holds a "{kind}", which this release cannot read; upgrade backstay'
        )
    return _DECODERS[kind](node[kind])


def make_sequence(node: Any, items: list[Any]) -> Any:
    """The list, tuple or deque that the node describes."""
    kind = kind_of(node)
    return items if kind == "list" else tuple(items) if kind == "tuple" else deque(items, node["most"])
