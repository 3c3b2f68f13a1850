"""What the job remembers. Every launcher keeps a copy, from which a new leader carries on."""

from __future__ import annotations

import dataclasses

from .._worker.wire import Message
from .attempt import Member
from .goodput import Ledger


@dataclasses.dataclass
class History:
    ledger: Ledger
    serial: int = 0  # the copy with the highest is the newest
    leader: list[str] = dataclasses.field(default_factory=list)  # its id and host
    launchers: int = 0  # that were in touch with it
    attempts: int = 0  # that have begun
    is_running: bool = False  # the last one
    members: list[Member] = dataclasses.field(default_factory=list)  # of the last one, by rank
    restarts: int = 0  # that count against --max-restarts
    incidents: list[str] = dataclasses.field(default_factory=list)  # the last few, each in a line
    incident_count: int = 0
    excluded: dict[str, str] = dataclasses.field(default_factory=dict)  # machines, and their hosts
    lost: dict[str, str] = dataclasses.field(default_factory=dict)  # likewise, until they return
    reprieved: list[str] = dataclasses.field(default_factory=list)  # machines that were wrong once
    replaced: list[int] = dataclasses.field(default_factory=list)  # ranks that were moved for being slow
    errors: list[Message] = dataclasses.field(default_factory=list)  # the latest, if they are alike
    longest_gap: float = 0  # between two steps
    patience: float = 1  # the factor on the limit for hangs
    hung_at: str = ""

    def as_message(self) -> Message:
        return dataclasses.asdict(self)

    @classmethod
    def of(cls, message: Message) -> History:
        members = [Member(*member) for member in message["members"]]
        return cls(**{**message, "ledger": Ledger(**message["ledger"]), "members": members})
