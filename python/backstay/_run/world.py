"""All that the leader's decisions can do. leader.py is the real one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from .._worker.wire import Message
from .failure import Cause, Failure


class World(Protocol):
    def send(self, names: Iterable[str], message: Message) -> None: ...

    def drop(self, name: str) -> None: ...

    def say(self, text: str) -> None: ...

    def record(self, event: str, **details: Any) -> None: ...

    def events_file(self) -> str: ...

    def judge(self, failure: Failure, then: Callable[[Cause], None]) -> None:
        """`then` is called later, on the leader's thread."""

    def is_confirmed(self, since: float) -> bool:
        """Whether the rendezvous has named us as the leader since that Unix time."""

    def end(self, status: int) -> None: ...
