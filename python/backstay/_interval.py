"""The interval between saves that loses least to failures and pauses together, as `backstay plan` has it."""

from __future__ import annotations

import hashlib
import logging
import math
import socket
import statistics
from collections import deque
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from ._durations import seconds_in
from ._errors import CheckpointError
from ._pauses import Pauses
from ._ranks import Ranks

_log = logging.getLogger("backstay")

_SAMPLES = 5
# The first save makes the buffer and overlaps nothing. Taking a quarter of its pause halves the interval, and
# an interval that is off by a factor of two either way loses a quarter more than the best.
_FIRST_PAUSE_SHARE = 0.25


def mtbf_seconds(given: Any) -> float:
    if isinstance(given, timedelta):
        seconds = given.total_seconds()
    else:
        seconds = seconds_in(given) if isinstance(given, str) else math.nan
    if math.isnan(seconds):
        kind = ValueError if isinstance(given, str) else TypeError
        raise kind(f'node_mtbf must be a timedelta, or text with a unit such as "5200h", not {given!r}')
    if not 0.001 <= seconds <= 1e12:
        raise ValueError(f"node_mtbf must be from a millisecond to 30,000 years, not {given}")
    return seconds


def best_interval(mtbf: float, pause: float, flush: float = 0) -> float:
    """In seconds of training. Goodput goes as T / (exp((T + pause) / mtbf) - 1), whatever a restart takes."""
    low, high = 0.0, 1.0  # in MTBFs
    for _ in range(52):
        middle = (low + high) / 2
        low, high = (middle, high) if -math.log1p(-middle) - middle < pause / mtbf else (low, middle)
    return max(high * mtbf, flush)


def job_mtbf(ranks: Ranks, node_mtbf: float, nodes: int | None) -> float:
    """A collective. Unless `nodes` is given, it counts the ranks' hosts."""
    host = int.from_bytes(hashlib.sha256(socket.gethostname().encode()).digest()[:7], "little")
    hosts, *settings = ranks.each_numbers(3, lambda: [host, round(node_mtbf * 1000), nodes or 0])
    if any(len(set(column)) > 1 for column in settings):
        raise CheckpointError("the ranks disagree on node_mtbf or nodes")
    return node_mtbf / (nodes or len(set(hosts)))


class PlannedInterval:
    """It changes only by the outcome of a vote, so it is the same on all ranks."""

    def __init__(self, mtbf: float, pauses: Pauses, timeout: float) -> None:
        self._mtbf, self._pauses, self._timeout = mtbf, pauses, timeout
        self._taken = 0  # the number of the last save that was measured
        self._samples: deque[tuple[float, float]] = deque(maxlen=_SAMPLES)
        self.seconds = min(300.0, mtbf / 20)

    @property
    def has_passed(self) -> bool:
        """A save would only wait for a flush that goes on. But that wait is what finds a stopped keeper."""
        return self._pauses.trained_seconds >= self.seconds + self._timeout * self._pauses.is_flushing

    def ballot(self) -> list[int]:
        """A vote gives the greatest of each number, so one whose least is wanted is negated."""
        last = self._pauses.last
        times = (-last.until_agreed, last.after_agreed, last.flush)
        return [last.number, -last.number, *(round(seconds * 1e6) for seconds in times)]

    def take(self, outcome: Sequence[int]) -> None:
        newest, oldest, until_agreed, after_agreed, flush = outcome
        if newest != -oldest or newest <= self._taken:
            return
        # All but the last rank to arrive wait for it, as they would have in their next step.
        pause = (after_agreed - until_agreed) / 1e6
        if newest == 1:
            self._plan(pause * _FIRST_PAUSE_SHARE, flush / 1e6)
        else:
            self._samples.append((pause, flush / 1e6))
            pauses, flushes = zip(*self._samples)
            self._plan(statistics.median(pauses), statistics.median_high(flushes))
        self._taken = newest

    def _plan(self, pause: float, flush: float) -> None:
        self.seconds = best_interval(self._mtbf, pause, flush)
        _log.info(
            "saving every %.4g s, for a pause of %.4g s, a flush of %.4g s and a failure every %.4g h",
            *(self.seconds, pause, flush, self._mtbf / 3600),
        )
