"""Checks the gradients that an optimizer was given, which may have changed since the backward pass.

The hook only queues kernels, and the result goes with the next exchange. A collective here would cost a
second wait each step, and would hang the job when a wrong gradient makes one rank alone skip its step.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._guard_measure import Fetch, is_blown_up
from ._guard_ranks import Finding, Peers, Row, Table, in_words
from ._guard_replicas import Replicas
from ._objects import parameters_of


class Applied:
    def __init__(self, optimizers: Sequence[Any], parameters: Sequence[Any], replicas: Replicas) -> None:
        self._parameters, self._replicas = parameters, replicas
        self._places = {id(parameter): place for place, parameter in enumerate(parameters)}
        self.expect(0, {}, math.inf)
        this = weakref.ref(self)

        def hook(optimizer: Any, *_: object) -> None:
            if (alive := this()) is not None:
                alive._measure(optimizer)

        for optimizer in optimizers:
            weakref.finalize(self, optimizer.register_step_pre_hook(torch.compiler.disable(hook)).remove)

    def expect(self, step: int, sums: dict[int, float], peak: float) -> None:
        """That is how the step's backward pass left the gradients."""
        self._step, self._sums, self._peak = step, sums, peak
        self.fetch = Fetch()  # for the next exchange to add to, so that it needs only one copy
        self._measured: dict[int, tuple[Callable[[], dict[int, float]], Callable[[], float]]] = {}

    def forget(self) -> None:
        self.expect(self._step, {}, math.inf)

    def row(self) -> Row:
        sums = {place: total for some, _ in self._measured.values() for place, total in some().items()}
        return {
            **self._replicas.row("applied", sums),
            "untouched": bool(sums) and sums.items() <= self._sums.items(),
            "grown": any(is_blown_up(peak(), self._peak) for _, peak in self._measured.values()),
        }

    def judge(self, table: Table, peers: Peers) -> Finding | None:
        if split := self._replicas.split(table, "applied"):
            split = split.narrowed(peers.where([not untouched for untouched in table["untouched"]]))
            text = split.in_words("the reduced gradients") + ", by the time of the optimizer's step"
            return Finding(self._step, "device", split.odd, text)
        if grown := peers.where(table["grown"]):
            text = (
                f"a gradient of {in_words(grown)} blew up between the backward pass and the optimizer's step"
            )
            if len(grown) == peers.count > 1:
                return Finding(self._step, "unknown", [], text)
            return Finding(self._step, "device", grown, text)
        return None

    def _measure(self, optimizer: Any) -> None:
        if id(optimizer) in self._measured:  # steps that no Guard runs must not pile up
            return
        places = [self._places[id(p)] for p in parameters_of(optimizer) if id(p) in self._places]
        alone = (self._parameters[place].grad for place in places if place not in self._replicas.places)
        self._measured[id(optimizer)] = (
            self._replicas.gradient_sums(self.fetch, places),
            self.fetch.peak(gradient for gradient in alone if gradient is not None),
        )
