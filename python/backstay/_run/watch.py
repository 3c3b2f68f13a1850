"""What the leader learns from a running attempt: where it began, whether it is stuck, who is slow."""

from __future__ import annotations

import dataclasses
import statistics
from collections import deque
from collections.abc import Sequence

from .._worker.wire import Message
from .announcer import Announcer
from .attempt import Attempt, Rank
from .hangs import HangWatch, Stall
from .history import History
from .settings import Rules
from .stragglers import Straggler, StragglerWatch

_LONGEST_WAIT_FOR_A_SAVE = 300
_WINDOWS_IN_PACE = 1000


@dataclasses.dataclass(frozen=True)
class _Plan:
    """A restart by choice."""

    since: float
    steps: int


class Watch:
    def __init__(
        self, attempt: Attempt, history: History, rules: Rules, announcer: Announcer, now: float
    ) -> None:
        self._attempt, self._history, self._announcer = attempt, history, announcer
        self.hangs = HangWatch(
            rules.hang_timeout * history.patience, rules.lost_after, history.longest_gap, now
        )
        self.stragglers = StragglerWatch(len(attempt.ranks))
        self._unexplained: list[Straggler] = []
        self._plan: _Plan | None = None
        self._windows: deque[Message] = deque(maxlen=_WINDOWS_IN_PACE)

    def hear(self, ranks: Sequence[Rank]) -> list[Straggler]:
        """Returns the stragglers that are new."""
        history, found = self._history, []
        for rank in ranks:
            for label, steps in rank.saves:
                history.ledger.note_save(label, steps)
            for window in rank.windows:
                found += self.stragglers.add(rank.rank, rank.beginning.get("size", ""), window)
                if window["number"] % len(self._attempt.ranks) == rank.rank:  # the ranks take turns
                    self._windows.append(window)
        self._unexplained += found
        return found

    def record_pace(self) -> None:
        if self._windows:
            parts = ("step", "compute", "data", "wait")
            medians = {part: statistics.median(one[part] for one in self._windows) for part in parts}
            self._announcer.pace(self._attempt, medians)

    def note_beginning(self, rank: Rank) -> None:
        ledger = self._history.ledger
        if ledger.start is not None or not rank.steps:
            return
        lost = ledger.begin(rank.beginning)
        is_from_scratch = bool(lost) and ledger.start == 0 and "checkpoint" not in rank.beginning
        self._announcer.training(
            self._attempt,
            ledger.start or 0,
            lost,
            is_from_scratch=is_from_scratch,
            has_saved=bool(ledger.saves),
        )

    def explain(self, look: Message | None) -> None:
        """Announces a straggler with what its node says of it; with None, all that still wait for that."""
        for found in [one for one in self._unexplained if look is None or one.rank == look["rank"]]:
            self._unexplained.remove(found)
            self._announcer.straggler(found, self._attempt, look or {"text": "", "surroundings": {}})

    def slow_ranks(self) -> list[int]:
        """Those that another node might mend. One that was slow on the last node too has more work."""
        named = [one for one in self.stragglers.named.values() if one not in self._unexplained]
        return [one.rank for one in named if one.part == "compute" and one.rank not in self._history.replaced]

    def stall(self, now: float) -> Stall | None:
        stall = self.hangs.look(self._attempt.ranks, now)
        self._history.longest_gap = self.hangs.longest_gap
        return stall

    def is_time_for_change(self, is_wanted: bool, now: float) -> bool:
        """A restart by choice waits for the next checkpoint, if the job is known to write any."""
        ranks = self._attempt.ranks
        if not is_wanted or any(rank.activity == "done" for rank in ranks):
            self._plan = None
            return False
        plan = self._plan = self._plan or _Plan(now, self._attempt.furthest.steps)
        if not plan.steps or not self._history.ledger.saves or now - plan.since > _LONGEST_WAIT_FOR_A_SAVE:
            return True
        # A save may go on beside the step that follows it.
        savers = [rank for rank in ranks if rank.saves]
        return bool(savers) and all(
            any(plan.steps <= at < one.steps for _, at in one.saves) for one in savers
        )
