"""What a launcher under Slurm does about the loss of the node that hosted the rendezvous."""

from __future__ import annotations

import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .._worker.wire import Message
from . import slurm
from .announcer import Announcer
from .attempt import Attempt
from .failure import Cause
from .history import History
from .settings import Node, Rules

_ASK_SECONDS = 3
_TURNS = 3
_TURN_SECONDS = 6


class MissingLeader:
    """Silence proves nothing, since it may be we who are cut off. So Slurm is asked."""

    def __init__(self, host: str, node: Node, history: Message) -> None:
        self.host, self._history = host, History.of(history)
        self._members = self._history.members
        heirs = [member.id for member in self._members if member.host != host]
        self._turn = heirs.index(node.id) if node.id in heirs else len(heirs)
        self._since = self._asked = time.monotonic()

    @property
    def delay(self) -> float | None:
        """Before we requeue. A few take turns, since the next node may be gone too."""
        return self._turn * _TURN_SECONDS if self._turn < _TURNS else None

    @property
    def unwanted(self) -> list[str]:
        return [self.host, *self._history.excluded.values()]

    def is_time_to_ask(self) -> bool:
        """Later turns ask less often, so that a large job does not flood Slurm."""
        if is_due := time.monotonic() - self._asked > _ASK_SECONDS * (1 + self._turn):
            self._asked = float("inf")  # until the answer has come
        return is_due

    def is_confirmed(self) -> bool:
        is_lost = slurm.has_lost(self.host)
        self._asked = time.monotonic()
        return is_lost

    def announce(self, rules: Rules, record: Callable[..., None], say: Callable[[str], None]) -> None:
        attempt = Attempt(self._history.attempts - 1, self._members)
        ranks = attempt.ranks_of([member.id for member in self._members if member.host == self.host])
        cause = Cause("lost", f"lost {self.host}, which hosted the rendezvous", ranks, [self.host])
        world: Any = SimpleNamespace(record=record, say=say)
        seconds = time.monotonic() - self._since
        Announcer(world, rules).incident(cause, attempt, self._history, "exclude", seconds)
