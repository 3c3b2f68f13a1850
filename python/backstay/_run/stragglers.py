"""Names a rank that stays slower than its peers by more than their noise can explain."""

from __future__ import annotations

import dataclasses
import itertools
import math
import statistics
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._worker.wire import Message

_SPANS = (6, 12, 24, 48, 96)  # in windows, each the median of ten timed steps
_STEPS_IN_A_WINDOW = 10
_LEAST_SECONDS = 5
_LEAST_EXCESS = math.log(1.15)
_SLIGHT_EXCESS = math.log(1.05)
_STANDARD_ERRORS = 7
_DEVIATIONS_IN_A_MAD = 1.48
_LEAST_DELAY_S = 0.002
_LEAST_SHARE_OF_STEP = 0.05
_MOST_OPEN_WINDOWS = 64


@dataclasses.dataclass(frozen=True)
class Straggler:
    rank: int
    part: str  # "compute" or "data"
    seconds: float  # in each step
    peers_seconds: float
    step_seconds: float


class _Comparison(NamedTuple):
    excess: float  # the logarithm of a ratio
    own: float
    peers: float
    step: float


class StragglerWatch:
    """For one attempt. Ranks are compared on the same steps, so a step that is long for all says nothing."""

    def __init__(self, ranks: int) -> None:
        self.named: dict[tuple[int, str], Straggler] = {}
        self._ranks = ranks
        self._open: dict[int, dict[int, tuple[str, Message]]] = {}
        self._past: dict[tuple[int, str], deque[_Comparison]] = defaultdict(lambda: deque(maxlen=_SPANS[-1]))
        self._noise: dict[tuple[str, str], deque[float]] = defaultdict(lambda: deque(maxlen=_SPANS[-1]))

    def add(self, rank: int, size: str, window: Message) -> list[Straggler]:
        """Returns those that are newly named. Peers are the ranks of one `size`."""
        windows = self._open.setdefault(window["number"], {})
        windows[rank] = size, window
        if len(self._open) > _MOST_OPEN_WINDOWS:
            del self._open[min(self._open)]
        if len(windows) < self._ranks:
            return []
        self._open.pop(window["number"], None)
        groups: dict[str, dict[int, Message]] = defaultdict(dict)
        for other, (its_size, its_window) in windows.items():
            groups[its_size][other] = its_window
        return [
            found
            for its_size, peers in groups.items()
            for part in (("compute", "data") if len(peers) > 1 else ())
            for found in self._compare(peers, part, self._noise[its_size, part])
        ]

    def _compare(self, windows: dict[int, Message], part: str, noise: deque[float]) -> Iterator[Straggler]:
        # Loading often takes next to nothing, so it is weighed with the work beside it.
        beside = 1e-6 + (
            statistics.median(one["compute"] for one in windows.values()) if part == "data" else 0
        )
        ordered, changes = sorted(windows, key=lambda rank: windows[rank][part]), []
        values = [windows[rank][part] for rank in ordered]
        for place, rank in enumerate(ordered):
            own, peers, past = values[place], _median_without(values, place), self._past[rank, part]
            past.append(
                _Comparison(math.log((own + beside) / (peers + beside)), own, peers, windows[rank]["step"])
            )
            changes += [abs(past[-1].excess - past[-2].excess)] if len(past) > 1 else []
        # From one window to the next, which a lasting difference does not enter.
        noise.extend([statistics.median(changes)] if changes else [])
        for rank in ordered:
            yield from self._judge(rank, part, noise)

    def _judge(self, rank: int, part: str, noise: deque[float]) -> Iterator[Straggler]:
        past = self._past[rank, part]
        if (rank, part) in self.named:
            if statistics.median(one.excess for one in _last(past, _SPANS[1])) < _SLIGHT_EXCESS:
                del self.named[rank, part]
                past.clear()
            return
        for span in _SPANS if past[-1].excess > _LEAST_EXCESS else ():
            if len(past) >= span and _is_slow(_last(past, span), statistics.fmean(noise)):
                _, own, peers, step = map(statistics.median, zip(*_last(past, span)))
                self.named[rank, part] = Straggler(rank, part, own, peers, step)
                yield self.named[rank, part]
                return


def _last(past: deque[_Comparison], count: int) -> list[_Comparison]:
    return list(itertools.islice(reversed(past), count))


def _median_without(ordered: Sequence[float], place: int) -> float:
    middles = ((len(ordered) - 2) // 2, (len(ordered) - 1) // 2)
    return sum(ordered[middle + (middle >= place)] for middle in middles) / 2


def _is_slow(past: Sequence[_Comparison], deviation: float) -> bool:
    excess, own, peers, step = map(statistics.median, zip(*past))
    # The noise of its peers, or its own if that is more.
    deviation = max(
        deviation, _DEVIATIONS_IN_A_MAD * statistics.median(abs(one.excess - excess) for one in past)
    )
    return bool(
        (len(past) == _SPANS[-1] or step * _STEPS_IN_A_WINDOW * len(past) >= _LEAST_SECONDS)
        and excess > max(_LEAST_EXCESS, _STANDARD_ERRORS * deviation / math.sqrt(len(past)))
        and sum(one.excess > _SLIGHT_EXCESS for one in past) >= 0.8 * len(past)
        and own - peers > max(_LEAST_DELAY_S, _LEAST_SHARE_OF_STEP * step)
    )
