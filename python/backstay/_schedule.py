"""When a save is due: by step, by time, by plan or on a signal. All ranks get one answer at one step."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ._interval import PlannedInterval
from ._ranks import Ranks
from ._signals import StopSignals

# A vote is read one step later, so that no rank waits for it. After a step this long, the wait costs less
# than the grace time that another step would use up.
_LONG_STEP_SECONDS = 1.0


class Due(NamedTuple):
    save: bool
    signal: int  # that asks the job to stop, or 0


class Schedule:
    def __init__(
        self,
        ranks: Ranks,
        steps: int | None,
        seconds: float | None,
        signals: Sequence[int],
        grace: float | None,
        planned: PlannedInterval | None,
    ) -> None:
        self._ranks, self._steps, self._seconds = ranks, steps, seconds
        self.planned = planned
        self._vote: Callable[[], list[int]] | None = None
        self._saves = 0
        self._last_call: float | None = None
        self.note_step(0)
        self._listens = bool(signals)
        self.signals = StopSignals(signals, grace)

    @property
    def is_set(self) -> bool:
        return bool(self._steps or self._seconds or self._listens or self.planned)

    def note_step(self, step: int) -> None:
        """That step is saved, or was loaded."""
        self._last_step, self._last_save = step, time.monotonic()
        self._saves += 1

    def due(self, step: int) -> Due:
        by_step = self._steps is not None and step // self._steps > self._last_step // self._steps
        if not (self._seconds or self._listens or self.planned):
            return Due(by_step, 0)
        stop, late_after, _, *costs = self._hold_vote()
        if self.planned:
            self.planned.take(costs)
        if stop:
            self.signals.note(stop)
        # A vote from before the last save says nothing about the time since.
        return Due(by_step or bool(stop) or late_after == self._saves, stop)

    def close(self) -> None:
        self.signals.close()

    def _hold_vote(self) -> list[int]:
        now = time.monotonic()
        late = self._seconds is not None and now - self._last_save >= self._seconds
        late |= self.planned is not None and self.planned.has_passed
        long = self._last_call is None or now - self._last_call >= _LONG_STEP_SECONDS
        self._last_call = now
        earlier = self._vote() if self._vote is not None else [0, 0, 1]
        costs = self.planned.ballot() if self.planned else []
        self._vote = self._ranks.begin_vote([self.signals.received, self._saves if late else 0, long, *costs])
        return self._vote() if earlier[2] or self._ranks.count == 1 else earlier
