"""The launchers that are in touch with the leader."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Collection, Mapping, Sequence

from . import membership
from .history import History
from .settings import Node, Rules

_RETURN_SECONDS = 30


def is_excluded(node: Node, excluded: Mapping[str, str]) -> bool:
    """A launcher that a person starts anew is taken, but not one that a scheduler puts on the same host."""
    return node.machine in excluded or (node.is_scheduled and node.host in excluded.values())


@dataclasses.dataclass
class Peer:
    node: Node
    heard: float
    is_leaving: bool = False


class Roster:
    def __init__(self, rules: Rules) -> None:
        self.peers: dict[str, Peer] = {}
        self.away: list[float] = []  # the Unix times at which launchers fell silent
        self._awaited_until = 0.0
        self._rules = rules
        self._ever: set[str] = set()
        self._has_run = False

    def add(self, node: Node, now: float) -> None:
        self.peers[node.id] = Peer(node, now)
        self._ever.add(node.id)

    def remove(self, name: str, now: float, *, may_return: bool) -> Peer | None:
        if name in self.peers and may_return:
            self.away.append(time.time())
            self._awaited_until = now + _RETURN_SECONDS
        return self.peers.pop(name, None)

    def awaits_a_return(self, now: float) -> bool:
        return now < self._awaited_until

    def close(self) -> None:
        """All that were started with the job have come, if only to an earlier leader."""
        self._has_run = True

    def silent(self, now: float) -> list[str]:
        return [name for name, peer in self.peers.items() if now - peer.heard > self._rules.lost_after]

    def on(self, machine: str) -> list[str]:
        return [name for name, peer in self.peers.items() if peer.node.machine == machine]

    def usable(self, history: History, without: Collection[str] = ()) -> list[Node]:
        nodes = [peer.node for peer in self.peers.values() if not peer.is_leaving]
        return [
            node for node in nodes if not is_excluded(node, history.excluded) and node.machine not in without
        ]

    def choose(self, history: History, without: Collection[str] = ()) -> list[Node]:
        last = [member.machine for member in history.members]
        return membership.choose(self.usable(history, without), last, self._rules)

    def spares(self, history: History, chosen: Sequence[Node]) -> list[str]:
        taken = {node.machine for node in chosen}
        return [machine[0].host for machine in membership.machines_of(self.usable(history, taken))]

    @property
    def is_complete(self) -> bool:
        """No other launcher can come."""
        return self._rules.launchers is not None and (
            self._has_run or len(self._ever) >= self._rules.launchers
        )
