"""Reduces tensors to a few numbers on their own device, and brings those to the host in one copy."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from ._shards import local_part

_WORDS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_LEAST_SUMS, _MOST_SUMMED = 4096, 256
# No script scales a gradient up by this much, and a flip of the highest exponent bit does so by far more.
_BLOWN_UP = 2.0**40


def _values(tensor: torch.Tensor) -> torch.Tensor:
    tensor = local_part(tensor).detach()
    if tensor.layout is not torch.strided:
        tensor = (tensor.coalesce() if tensor.is_sparse else tensor).values()
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def extremes(tensor: torch.Tensor) -> Sequence[torch.Tensor]:
    """Unlike a norm they cannot overflow, and one wrong element among millions is not averaged away."""
    values = _values(tensor)
    return tuple(torch.aminmax(values)) if values.numel() else ()


def checksum(tensor: torch.Tensor) -> torch.Tensor:
    """The wrapping sum of its words, which any one flipped bit changes, in any order of addition."""
    values = _values(tensor)
    word = _WORDS[values.element_size()]
    total = values.view(word).sum(dtype=word)
    return total % (2**31 - 1) if word is torch.int64 else total  # it travels as a float64


def sketch(tensor: torch.Tensor) -> torch.Tensor:
    """Sums of a few neighbours each. Unlike a checksum, they tell rounding from a wrong element."""
    local = local_part(tensor)
    flat = _values(local if local.layout is torch.strided else local.to_dense()).reshape(-1)
    width = min(max(len(flat) // _LEAST_SUMS, 1), _MOST_SUMMED)
    whole = len(flat) // width * width
    return torch.cat([flat[:whole].view(-1, width).sum(1, dtype=torch.float32), flat[whole:].float()])


def peak_of(numbers: Iterable[float]) -> float:
    """The greatest magnitude, with NaN taken for infinity."""
    return max((math.inf if math.isnan(number) else abs(number) for number in numbers), default=0.0)


def is_blown_up(peak: float, source: float) -> bool:
    """Whether it is larger than anything that could have been made of gradients as large as `source`."""
    return peak > _BLOWN_UP * max(source, 1.0)


def digest(value: Any) -> int:
    return int.from_bytes(hashlib.blake2b(repr(value).encode(), digest_size=7).digest(), "little")


class Fetch:
    """Collects scalars without waiting for them. The first that is read brings all of them."""

    def __init__(self) -> None:
        self._scalars: list[torch.Tensor] = []
        self._numbers: list[float] = []

    def add(self, scalars: Iterable[torch.Tensor]) -> Callable[[], list[float]]:
        start = len(self._scalars)
        self._scalars.extend(scalars)
        end = len(self._scalars)
        return lambda: self._read()[start:end]

    def peak(self, tensors: Iterable[torch.Tensor]) -> Callable[[], float]:
        numbers = self.add(scalar for tensor in tensors for scalar in extremes(tensor))
        return lambda: peak_of(numbers())

    def _read(self) -> list[float]:
        if len(self._numbers) < len(self._scalars):
            places: dict[Any, dict[Any, list[int]]] = {}
            for place, scalar in enumerate(self._scalars):
                places.setdefault(scalar.device, {}).setdefault(scalar.dtype, []).append(place)
            self._numbers = [0.0] * len(self._scalars)
            for by_type in places.values():
                stacks = [torch.stack([self._scalars[p] for p in some]).double() for some in by_type.values()]
                order = (place for some in by_type.values() for place in some)
                for place, number in zip(order, torch.cat(stacks).tolist()):
                    self._numbers[place] = number
        return self._numbers
