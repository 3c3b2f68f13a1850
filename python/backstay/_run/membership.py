"""Who is in the next attempt, and with which ranks."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from .._worker.wire import Message
from .settings import Node, Rules

Machine = list[Node]


def machines_of(nodes: Iterable[Node]) -> list[Machine]:
    """Those whose launchers are all there, in the order in which they are taken."""
    by_name: dict[str, dict[int, Node]] = {}
    for node in nodes:
        by_name.setdefault(node.machine, {})[node.slot] = node
    machines = [[slots[slot] for slot in sorted(slots)] for slots in by_name.values()]
    return sorted((one for one in machines if len(one) == one[0].slots), key=lambda one: _sort_key(one[0]))


def _sort_key(node: Node) -> tuple[Any, ...]:
    natural = re.sub(r"\d+", lambda digits: digits[0].zfill(20), node.host)
    return (node.order is None, node.order, natural, node.id)


def choose(nodes: Iterable[Node], last: Sequence[str], rules: Rules) -> list[Node]:
    """Empty if they are too few. Of the `last` machines each keeps its place, and a spare fills a gap.

    So the ranks of a surviving node stay, and find their last snapshot in its memory.
    """
    free = {machine[0].machine: machine for machine in machines_of(nodes)}
    kept = [free.pop(name, None) for name in dict.fromkeys(last)]
    spares = iter(free.values())
    machines = [one for one in [machine or next(spares, None) for machine in kept] + list(spares) if one]
    count = min(len(machines), rules.most // len(machines[0])) if machines else 0
    chosen = [node for machine in machines[: count - count % rules.multiple] for node in machine]
    return chosen if len(chosen) >= rules.least else []


def assignments(nodes: Sequence[Node]) -> dict[str, Message]:
    """For each launcher, the numbers that TorchElastic gives its workers."""
    groups = {name: number for number, name in enumerate(dict.fromkeys(node.machine for node in nodes))}
    totals: Counter[str | None] = Counter()  # by role, and None for all
    assigned = {}
    for node in nodes:
        assigned[node.id] = {
            "group_rank": groups[node.machine],
            "groups": len(groups),
            "rank": totals[None],
            "role_rank": totals[node.role],
        }
        totals.update({None: node.workers, node.role: node.workers})
    for node in nodes:
        assigned[node.id].update(world_size=totals[None], role_world_size=totals[node.role])
    return assigned
