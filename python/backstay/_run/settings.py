"""What the launcher goes by, once the flags are read."""

from __future__ import annotations

import dataclasses
import signal
import time

WARNINGS = (signal.SIGUSR1, signal.SIGUSR2)  # passed on, and no order to end


@dataclasses.dataclass(frozen=True)
class Rules:
    """Of the job. Nodes are counted in launchers; a machine has several if each is one GPU's task."""

    job: str
    least: int
    most: int
    max_restarts: int
    multiple: int = 1
    hang_timeout: float = 120
    lost_after: float = 8
    last_call: float = 30
    join_timeout: float = 600
    shutdown_timeout: float = 30
    began: float = dataclasses.field(default_factory=time.time)
    replaces_stragglers: bool = False
    outlives_leader: bool = False  # another can take the lead, or it may come back
    may_requeue: bool = False
    is_alone: bool = False  # on one machine, where no other can find it
    launchers: int | None = None  # how many there will ever be, where that is known


@dataclasses.dataclass(frozen=True)
class Node:
    """What a launcher tells the leader about itself."""

    id: str
    host: str
    machine: str  # the launchers that are taken together: its own id, unless it is one GPU's task
    is_scheduled: bool = False  # so that another launcher with this host's name is on the same hardware
    workers: int = 1
    role: str = "default"
    order: int | None = None  # its place, if the user or the scheduler gave one
    slot: int = 0
    slots: int = 1
