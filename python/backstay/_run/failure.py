"""A failure as the launchers saw it, and its cause once it is judged."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from .._worker.wire import Message
from .attempt import Attempt
from .hangs import Stall

# How a launcher is lost.
DIED = "its launcher has died"
SILENT = "it fell silent"
GAVE_UP = "it could not hear the leader"


@dataclasses.dataclass(frozen=True)
class Failure:
    """Nothing changes it, or its attempt, while it is judged."""

    incident: int
    attempt: Attempt
    stall: Stall | None
    activities: Sequence[str]  # of each rank, before any was stopped
    leader_host: str
    is_leader_alone: bool = False  # no other host is in touch with it
    lost_leader: str | None = None  # its host

    @property
    def workers(self) -> list[Message]:
        return [worker for node in self.attempt.evidence.values() for worker in node["workers"]]

    @property
    def dumps(self) -> list[Message]:
        thawed = [dump for node in self.attempt.evidence.values() for dump in node["dumps"]]
        return [dump for node in self.attempt.dumps.values() for dump in node] + thawed


@dataclasses.dataclass(frozen=True)
class Cause:
    kind: str  # docs/run-events.md lists them
    summary: str
    ranks: Sequence[int] = ()
    hosts: Sequence[str] = ()
    category: str = "unknown"
    hardware: bool | None = None
    action: str = ""
    place: str = ""  # what is alike if it repeats
    status: int = 1  # for the launchers to exit with
    evidence: str | None = None  # the folder
    injected: bool = False
