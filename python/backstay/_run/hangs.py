"""Tells a job that is stuck from one that is busy with something other than steps."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from .attempt import Rank

_TIMES_THE_LONGEST_GAP = 5
_TIMES_WITHOUT_STEPS = 5  # before the first step, and once a rank has finished, nothing has been learnt
_TIMES_AT_A_STANDSTILL = 10
_STORAGE_SECONDS = 10
_SECONDS_TO_SEE_IDLENESS = 6


@dataclasses.dataclass(frozen=True)
class Stall:
    kind: str  # "frozen", "hang" or "storage"
    seconds: float
    ranks: Sequence[int] = ()  # that are frozen, or wait for storage


class HangWatch:
    """For one attempt. `least` is the limit before anything is learnt."""

    def __init__(self, least: float, lost_after: float, longest_gap: float, now: float) -> None:
        self._least, self._lost_after = least, lost_after
        self._count = -1
        self._progressed = self._worked = self._stirred = self._storage_was_free = now
        self._steps, self._stepped, self._storage_stalled = 0, now, now
        self._is_gap_normal, self._open_stall_s = False, 0.0
        self.longest_gap = longest_gap  # between two steps
        self.stalled_s = 0.0  # in stalls that the job came out of
        self.on_storage: Stall | None = None  # while one lasts, and while its consequences may show

    def has_just_moved(self, now: float) -> bool:
        return now - self._progressed < 1

    def look(self, ranks: Sequence[Rank], now: float) -> Stall | None:
        doing = {rank.activity for rank in ranks}
        self._note(ranks, doing, now)
        self._learn(sum(rank.steps for rank in ranks), now)
        if stall := self._judge(ranks, doing, now):
            self._is_gap_normal, self._open_stall_s = False, stall.seconds
        return stall

    def _learn(self, steps: int, now: float) -> None:
        if steps != self._steps:
            self.longest_gap = max(self.longest_gap, now - self._stepped if self._is_gap_normal else 0)
            self.stalled_s += self._open_stall_s if self._steps else 0
            self._steps, self._stepped, self._is_gap_normal, self._open_stall_s = steps, now, True, 0

    def _judge(self, ranks: Sequence[Rank], doing: set[str], now: float) -> Stall | None:
        if any(rank.frozen_s >= self._lost_after for rank in ranks):
            frozen = [rank for rank in ranks if rank.frozen_s >= self._lost_after / 2]
            return Stall("frozen", max(rank.frozen_s for rank in frozen), [rank.rank for rank in frozen])
        if "storage" in doing:
            return self.on_storage
        has_steps = any(rank.steps for rank in ranks)
        if not has_steps and "waiting" not in doing:
            return None  # it may be no training at all
        limit = max(self._least, _TIMES_THE_LONGEST_GAP * self.longest_gap)
        limit *= 1 if has_steps and "done" not in doing else _TIMES_WITHOUT_STEPS
        if now - self._stirred > limit or now - self._worked > limit * _TIMES_AT_A_STANDSTILL:
            has_worked = self._worked - self._progressed > _SECONDS_TO_SEE_IDLENESS
            return Stall("hang", now - (self._worked if has_worked else self._progressed))
        return None

    def _note(self, ranks: Sequence[Rank], doing: set[str], now: float) -> None:
        count = sum(rank.steps + rank.other_progress for rank in ranks)
        has_progressed, self._count = count != self._count, count
        if has_progressed:
            self._progressed = now
        if has_progressed or now - self._storage_stalled > _STORAGE_SECONDS:
            self.on_storage = None
        if has_progressed or "storage" not in doing:
            self._storage_was_free = now
        elif now - self._storage_was_free > min(_STORAGE_SECONDS, self._least):
            waiting = [rank.rank for rank in ranks if rank.activity == "storage"]
            seconds = min(now - self._progressed, now - self._storage_was_free + _SECONDS_TO_SEE_IDLENESS)
            self.on_storage, self._storage_stalled = Stall("storage", seconds, waiting), now
        if has_progressed or doing & {"working", "storage"}:
            self._worked = self._stirred = now
        elif "standstill" in doing:
            self._stirred = now
