"""Judges a step by running it again. Every rank takes the same turns, since all decide from shared tables."""

from __future__ import annotations

import functools
import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from ._guard_measure import is_blown_up, peak_of
from ._guard_ranks import Finding, Peers, in_words
from ._guard_replicas import Split

# Two runs of one batch are within these, in the loss and in the median gradient. Two batches are not.
_STEADY_LOSS, _STEADY_GRADIENT = 1e-3, 0.02
# A run is the odd one if it is this many times as far from the other two as they are from each other.
_ODD = 30
# A smaller share of a gradient's peak may be rounding: by two steps of a bfloat16 where kernels are free to
# add in any order, since two runs can then agree by chance.
_ROUNDING, _FREE_ROUNDING = 1e-4, 2**-6
# A gradient below this share of the greatest may be all rounding, as that of a bias before a norm is.
_NEGLIGIBLE = 0.01


class Reading(NamedTuple):
    """One run of a step on this rank."""

    loss: float  # its magnitude
    peaks: list[float]  # of its own gradients, by parameter, without a GradScaler's scale
    reduced: float  # the peak of all gradients as the run left them
    sums: dict[int, float]  # their checksums, where there are replicas
    sketches: dict[int, torch.Tensor]
    scale: float

    @property
    def peak(self) -> float:
        return max(self.peaks)


def _change(one: float, other: float) -> float:
    if one == other:
        return 0.0
    return abs(one - other) / max(one, other) if max(one, other) < math.inf else 1.0


def _are_steady(one: Reading, other: Reading) -> bool:
    changes = [_change(a, b) for a, b in zip(one.peaks, other.peaks) if a or b] or [0.0]
    return _change(one.loss, other.loss) <= _STEADY_LOSS and statistics.median(changes) <= _STEADY_GRADIENT


def _gaps(one: Reading, other: Reading, places: Sequence[int]) -> list[float]:
    def gap(place: int) -> float:
        difference = one.sketches[place] - other.sketches.get(place, 0)
        return peak_of([float(difference.abs().max())]) / one.scale if len(difference) else 0.0

    return [gap(place) if place in one.sketches else other.peaks[place] for place in places]


def _rounding(reading: Reading, place: int, is_noisy: bool = False) -> float:
    is_ordered = reading.sketches[place].is_cpu or torch.are_deterministic_algorithms_enabled()
    share = _ROUNDING if is_ordered and not is_noisy else _FREE_ROUNDING
    return share * max(reading.peaks[place], reading.peak * _NEGLIGIBLE)


class Trial:
    """`again` runs the step from its start, with collectives. It is called at most twice."""

    def __init__(
        self, step: int, first: Reading, again: Callable[[], Reading], peers: Peers, names: Sequence[str]
    ) -> None:
        self._step, self._first, self._again, self._peers, self._names = step, first, again, peers, names

    @functools.cached_property
    def _second(self) -> Reading:
        return self._again()

    @functools.cached_property
    def _third(self) -> Reading:
        return self._again()

    def of_split(self, split: Split) -> Finding:
        """The replicas' reduced gradients differ."""
        if not split.odd:
            split = split.narrowed(self._where(self._second.sums != self._first.sums))
        return Finding(self._step, "device", split.odd, split.in_words("the reduced gradients"))

    def of_reduction(self, blown: Sequence[int], source: float) -> Finding:
        """The gradients are blown up on those ranks, though no rank's own were above `source`."""
        text = f"every rank's own gradient was sound, but the reduced one of {in_words(blown)} was not"
        if self._where(is_blown_up(self._second.reduced, source)):
            return Finding(self._step, "unknown", [], f"{text}, and it is so again in a second run")
        return self._device(blown, f"{text}, and in a second run it is")

    def of_suspects(self, places: Sequence[int], is_broken: bool, is_troubled: bool) -> Finding:
        """This rank's gradients in those places are too large or, if `is_broken` on any rank, not finite."""
        first, second = self._first, self._second
        gone = [place for place in places if _change(first.peaks[place], second.peaks[place]) > 0.5]
        if len(gone) < len(places):  # a genuine spike also lifts the gradients that are all rounding
            gone = [place for place in gone if first.peaks[place] >= first.peak * _NEGLIGIBLE]
        lost = first.loss == math.inf
        table = self._peers.share(
            {
                "suspect": bool(places) or lost,
                "changed": bool(gone) or (lost and second.loss < math.inf),
                "place": -1 if lost or not places else max(gone or places, key=first.peaks.__getitem__),
                "peak": max((first.peaks[place] for place in gone or places), default=0.0),
            }
        )
        column = table["changed"] if any(table["changed"]) else table["suspect"]
        ranks, index = self._peers.where(column), list(column).index(1)
        what = self._symptom(table["place"][index], table["peak"][index], in_words(ranks))
        if not any(table["changed"]):
            return self._repeated(ranks, what, is_broken, is_troubled)
        # A step that draws its own batch is unsteady on all ranks. A device that errs anew is so alone.
        unsteady = self._where(not _are_steady(second, self._third))
        if set(unsteady) <= set(ranks) and len(unsteady) < self._peers.count:
            return self._device(ranks, f"{what}, and the same step run again gives another result")
        return self._unrepeatable(f"{what}, and the cause is not known, since", is_broken)

    def of_routine(self) -> Finding | None:
        """Nothing is suspect. The run must have made sketches."""
        first, second = self._first, self._second
        places = [place for place in first.sketches if first.peaks[place]]
        gaps = _gaps(first, second, places)
        if not self._where(any(gap > _rounding(first, place) for place, gap in zip(places, gaps))):
            return None
        third = self._third
        trios = [sorted(t) for t in zip(gaps, _gaps(first, third, places), _gaps(second, third, places))]
        noise = statistics.median([trio[0] / first.peaks[p] for p, trio in zip(places, trios)] or [0.0])
        is_steady = _are_steady(first, second) or _are_steady(first, third) or _are_steady(second, third)
        is_noisy = any(least for least, _, _ in trios)
        is_odd = any(
            middle > max(_ODD * least, _ODD * noise * first.peaks[place], _rounding(first, place, is_noisy))
            for place, (least, middle, _) in zip(places, trios)
        )
        if ranks := self._where(is_odd and is_steady):
            return self._device(
                ranks, f"one of three runs of the step gave {in_words(ranks)} another gradient"
            )
        return (
            self._unrepeatable("no device can be checked, since", False)
            if self._where(not is_steady)
            else None
        )

    def _where(self, is_so: Any) -> list[int]:
        return self._peers.where(self._peers.share({"is_so": is_so})["is_so"])

    def _symptom(self, place: int, peak: float, who: str) -> str:
        if place < 0:
            return f"the loss of {who} is not finite"
        # Another stage of a pipeline has other parameters, so its place means nothing here.
        name = f" of {self._names[place]}" if self._names else ""
        return f"the own gradient{name} on {who} " + (
            "is not finite" if peak == math.inf else f"spiked to {peak:.3g}"
        )

    def _device(self, ranks: Sequence[int], what: str) -> Finding:
        # What reached every rank, through a collective, points at none of them.
        named = [] if len(ranks) == self._peers.count > 1 else ranks
        return Finding(self._step, "device", named, f"{what}, so a device is faulty")

    def _unrepeatable(self, what: str, fatal: bool) -> Finding:
        text = (
            f"{what} the step gives another result each time; it must not draw its batch or keep other state"
        )
        return Finding(self._step, "unknown", [], text, fatal)

    def _repeated(self, ranks: Sequence[int], what: str, fatal: bool, is_troubled: bool) -> Finding:
        what += ", in a second run too"
        count = self._peers.count
        if count == 1 and not is_troubled:
            cause = "bad data, unless training diverges or the device errs alike each time"
        elif len(ranks) == count or (not fatal and 2 * len(ranks) > count):
            return Finding(self._step, "divergence", [], f"{what}, which points to divergence", fatal)
        else:
            cause = "bad data, or a device that errs alike each time"
        return Finding(self._step, "data", ranks, f"{what}, which points to {cause}", fatal)
