"""What is usual for a rank's gradients, and how far above that is a spike."""

from __future__ import annotations

import math
import statistics
from collections import deque
from collections.abc import Sequence

import torch

_WINDOW = 100
_LEAST_STEPS = 5
_REFRESH_STEPS = 10
_QUANTILE = 0.9
_LEAST_FACTOR = 10.0
_HALF_LIFE_STEPS = 100


class History:
    """Each parameter's greatest gradient element over the last steps."""

    def __init__(self) -> None:
        self._peaks: deque[torch.Tensor] = deque(maxlen=_WINDOW)
        self._steps = 0
        self._usual: list[float] = []
        self.factor = _LEAST_FACTOR  # the same on all ranks

    def ratios(self, peaks: Sequence[float]) -> list[float]:
        """Each over what is usual for it, or 0 while that is not known."""
        return [peak / usual for peak, usual in zip(peaks, self._usual or [math.inf] * len(peaks))]

    def add(self, peaks: Sequence[float]) -> None:
        # A parameter that went unused says nothing about its size when it is used.
        self._peaks.append(torch.tensor([p or math.nan for p in peaks], dtype=torch.float64, device="cpu"))
        self._steps += 1
        self.factor = max(self.factor * 0.5 ** (1 / _HALF_LIFE_STEPS), _LEAST_FACTOR)
        if self._steps <= 2 * _REFRESH_STEPS or self._steps % _REFRESH_STEPS == 0:
            self._refresh()

    def tolerate(self) -> None:
        """A spike was genuine. However noisy or large a job is, this holds it to about one in a half-life."""
        self.factor *= 2

    def _refresh(self) -> None:
        table = torch.stack(list(self._peaks))
        known = (~table.isnan()).sum(0) >= _LEAST_STEPS
        if known.any():
            usual = table.nanquantile(_QUANTILE, dim=0)
            self._usual = usual.where(known, usual[known].max()).tolist()


def peer_ratios(peaks: Sequence[float], layouts: Sequence[int]) -> list[float]:
    """Each rank's peak over the median of the ranks that have the same parameters."""
    alike: dict[int, list[float]] = {}
    for peak, layout in zip(peaks, layouts):
        if 0 < peak < math.inf:
            alike.setdefault(layout, []).append(peak)
    medians = {layout: statistics.median_low(some) for layout, some in alike.items()}
    return [peak / medians.get(layout, math.inf) for peak, layout in zip(peaks, layouts)]
