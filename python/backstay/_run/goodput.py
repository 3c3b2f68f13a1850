"""Where a job's time went. Every second up to `mark` is charged to one account."""

from __future__ import annotations

import dataclasses
from typing import Any

from . import wording
from .attempt import Rank

ACCOUNTS = (
    "training",
    "checkpointing",
    "stalled",
    "detecting",
    "restarting",
    "redoing",
    "starting",
    "finishing",
)
_SAVES_REMEMBERED = 64


@dataclasses.dataclass
class Ledger:
    """A position is a count of optimizer steps from the start of training."""

    mark: float  # Unix time
    seconds: dict[str, float] = dataclasses.field(default_factory=lambda: dict.fromkeys(ACCOUNTS, 0.0))
    steps: int = 0  # in all attempts, those that were redone too
    step_s: float = 0
    start: int | None = None  # where this attempt began, once it has made a step
    reached: int = 0  # where the last attempt ended
    saves: list[list[Any]] = dataclasses.field(default_factory=list)  # the script's number, and the position
    first_weights: list[Any] | None = None  # the fingerprint at the job's start, and the position there

    def charge(self, account: str, until: float) -> None:
        self.seconds[account] += max(until - self.mark, 0)
        self.mark = max(self.mark, until)

    def begin(self, beginning: dict[str, Any]) -> int:
        """Places an attempt by its first step, and returns how many steps it must redo."""
        self.start = self._position_of(beginning)
        self.first_weights = self.first_weights or [beginning.get("weights"), self.start]
        lost = max(self.reached - self.start, 0)
        redone = min(lost * self.step_s, self.seconds["training"])
        self.seconds["training"] -= redone
        self.seconds["redoing"] += redone
        return lost

    def note_save(self, label: int | None, steps: int) -> None:
        if self.start is not None and [label, self.start + steps] not in self.saves:
            self.saves = [*self.saves[-_SAVES_REMEMBERED:], [label, self.start + steps]]

    def close(self, rank: Rank, until: float, stalled: float, *, is_first: bool, is_lost: bool) -> None:
        """An attempt, by the rank that came furthest. What it did after its last step may be lost."""
        before = "starting" if is_first else "restarting"
        if not rank.steps:
            self.charge(before, until)
            return
        # A frozen rank may make a step while it is thawed for its stack.
        paused, last = rank.paused, max(min(rank.last, until), rank.first)
        stalled = min(stalled, max(last - rank.first - paused, 0))
        self.step_s = max(last - rank.first - paused - stalled, 0) / max(rank.steps - 1, 1) or self.step_s
        self.charge(before, rank.first - self.step_s)
        self.charge("training", last - paused - stalled)
        self.charge("stalled", last - paused)
        self.charge("checkpointing", min(last + rank.paused_since, max(until, last)))
        self.charge("redoing" if is_lost else "finishing", until)
        self.steps += rank.steps
        self.reached, self.start = (self.start or 0) + rank.steps, None

    @property
    def goodput(self) -> float | None:
        return self.seconds["training"] / sum(self.seconds.values()) if self.steps else None

    def in_words(self) -> str:
        whole = wording.duration(sum(self.seconds.values()))
        if self.goodput is None:
            return f"ran for {whole}; goodput is unknown, since no optimizer made a step"
        parts = [
            f"{name} {wording.duration(spent)}" for name, spent in self.seconds.items() if spent >= 0.0005
        ]
        return f"goodput {self.goodput:.1%} of {whole}: {', '.join(parts)}"

    def _position_of(self, beginning: dict[str, Any]) -> int:
        if "checkpoint" in beginning:
            positions = {label: position for label, position in self.saves}
            return int(positions.get(beginning["checkpoint"], beginning["checkpoint"]))
        if beginning.get("optimizer") or not beginning.get("has_loaded") or self.first_weights is None:
            return int(beginning.get("optimizer", 0))
        if beginning.get("weights") is not None and beginning["weights"] == self.first_weights[0]:
            return int(self.first_weights[1])
        return int(self.saves[-1][1]) if self.saves else self.reached
