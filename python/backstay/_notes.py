"""What the library tells `backstay run` about the job. Without that launcher nobody listens."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

listeners: list[Callable[[str, dict[str, Any]], None]] = []


def tell(kind: str, **details: Any) -> None:
    """The details must be fit for JSON."""
    for listener in listeners:
        listener(kind, details)


@contextlib.contextmanager
def checkpointing() -> Iterator[None]:
    """Training stands still for a checkpoint."""
    tell("pause")
    try:
        yield
    finally:
        tell("unpause")
