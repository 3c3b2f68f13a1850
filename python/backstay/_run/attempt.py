"""One attempt, as the leader knows it."""

from __future__ import annotations

import copy
import dataclasses
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._worker.wire import Message
from . import wording


class Member(NamedTuple):
    id: str
    host: str
    machine: str
    workers: int


@dataclasses.dataclass
class Rank:
    """Its latest status. The activities are those of vitals.py."""

    rank: int
    activity: str = "working"
    frozen_s: float = 0
    other_progress: int = 0  # collectives, samples loaded and graphs replayed
    steps: int = 0
    first: float = 0  # Unix times, at the end of the first and the last step
    last: float = 0
    paused: float = 0  # for checkpoints, up to the last step
    paused_since: float = 0
    samples: int = 0
    beginning: Message = dataclasses.field(default_factory=dict)
    saves: Sequence[Sequence[Any]] = ()  # the step by the script's count, if known, and by ours
    windows: Sequence[Message] = ()


class Attempt:
    def __init__(self, number: int, members: Sequence[Member]) -> None:
        self.number = number
        self.members = {member.id: member for member in members}
        self._member_of = [member for member in members for _ in range(member.workers)]
        self.ranks = [Rank(rank) for rank in range(len(self._member_of))]
        self.outcomes: dict[str, str] = {}
        self.lost: dict[str, str] = {}  # and how
        self.leaving: dict[str, int] = {}  # on which signal
        self.dumps: dict[str, list[Message]] = {}
        self.evidence: dict[str, Message] = {}

    def snapshot(self) -> Attempt:
        """Which later messages leave as it is."""
        other = copy.copy(self)
        vars(other).update({name: copy.copy(value) for name, value in vars(self).items()})
        return other

    def member_of(self, rank: int) -> Member:
        return self._member_of[rank]

    def ranks_of(self, names: Sequence[str]) -> list[int]:
        chosen = set(names)
        return [rank for rank, member in enumerate(self._member_of) if member.id in chosen]

    def hosts_of(self, ranks: Sequence[int]) -> list[str]:
        return list(dict.fromkeys(self._member_of[rank].host for rank in ranks))

    def name(self, ranks: Sequence[int]) -> str:
        return f"{wording.ranks(ranks)} on {wording.names(self.hosts_of(ranks))}"

    @property
    def present(self) -> list[str]:
        return [name for name in self.members if name not in self.lost]

    @property
    def furthest(self) -> Rank:
        return max(self.ranks, key=lambda rank: rank.steps)

    def update(self, name: str, status: Message) -> list[Rank]:
        now, ranks = time.time(), [Rank(**fields) for fields in status["ranks"]]
        for rank in ranks:
            rank.first, rank.last = now - rank.first, now - rank.last
            self.ranks[rank.rank] = rank
        if status["outcome"]:
            self.outcomes.setdefault(name, status["outcome"])
        return ranks
