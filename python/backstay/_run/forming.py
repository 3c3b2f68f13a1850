"""The time before an attempt: waiting for enough launchers, and then for the first to open the store."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from . import wording
from .history import History
from .roster import Roster
from .settings import Node, Rules
from .world import World

_OPEN_SECONDS = 60


class Forming:
    def __init__(
        self, roster: Roster, history: History, rules: Rules, world: World, clock: Callable[[], float]
    ) -> None:
        self.chosen: list[Node] = []  # once the first of them has been asked to open
        self.refusal: str | None = None  # why no attempt can begin
        self.missing: list[str] = []  # the hosts for want of which
        self._roster, self._history, self._rules, self._world, self._clock = (
            roster,
            history,
            rules,
            world,
            clock,
        )
        self._since, self._since_unix = clock(), time.time()
        self._enough_since: float | None = None
        self._asked = 0.0
        self._has_told_of_waiting = False

    @property
    def overdue(self) -> list[str]:
        return [self.chosen[0].id] if self.chosen and self._clock() - self._asked > _OPEN_SECONDS else []

    def tick(self) -> None:
        if self.chosen:
            return
        chosen = self._roster.choose(self._history)
        if not chosen:
            self._enough_since = None
            self._wait_for_nodes()
        elif self._is_full_enough(chosen) and self._is_still_leader():
            self.chosen, self._asked = chosen, self._clock()
            self._world.send([chosen[0].id], {"is": "open"})

    @property
    def _age(self) -> float:
        return self._clock() - self._since

    def _is_full_enough(self, chosen: Sequence[Node]) -> bool:
        """Only the first attempt waits for more than the least."""
        self._enough_since = self._clock() if self._enough_since is None else self._enough_since
        return (
            self._history.attempts > 0
            or self._roster.is_complete
            or self._clock() - self._enough_since >= self._rules.last_call
            or sum((node.order or 0) < self._rules.most for node in chosen) == self._rules.most
        )

    def _is_still_leader(self) -> bool:
        """One that is cut off must start nothing, since another may have taken its place."""
        if self._world.is_confirmed(self._since_unix):
            return True
        if self._age > self._rules.join_timeout:
            self.refusal = "the rendezvous cannot be reached"
        elif self._age > self._rules.lost_after:
            self._tell_of_waiting("waiting for the rendezvous, without which nothing may start")
        return False

    def _wait_for_nodes(self) -> None:
        history, roster, patience = self._history, self._roster, wording.duration(self._rules.join_timeout)
        gone = list({**history.lost, **history.excluded}.values())
        has = f"has only {len(roster.usable(history))} of the {self._rules.least} launchers that it needs"
        has += f", without {wording.names(gone)}" if gone else ""
        if history.attempts and roster.is_complete and not roster.awaits_a_return(self._clock()):
            self.refusal, self.missing = f"it {has}", gone
        elif self._age > self._rules.join_timeout:
            self.refusal, self.missing = f"after {patience} it {has}", gone
        elif self._age > (1 if history.attempts else self._rules.last_call):
            how_long = "a moment" if roster.is_complete else f"up to {patience}"
            self._tell_of_waiting(f"the job {has}; waiting {how_long} for more")

    def _tell_of_waiting(self, text: str) -> None:
        if not self._has_told_of_waiting:
            self._has_told_of_waiting = True
            self._world.say(text)
