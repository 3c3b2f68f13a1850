"""What the library tells `backstay run` about the job. Without that launcher nobody listens."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

listeners: list[Callable[[str, dict[str, Any]], None]] = []


def tell(kind: str, **details: Any) -> None:
    """The details must be fit for JSON."""
    launcher = getattr(sys.modules.get("_backstay_worker"), "listener", None)
    for listener in [*listeners, launcher] if launcher else listeners:
        listener(kind, details)


@contextlib.contextmanager
def checkpointing() -> Iterator[None]:
    """Training stands still for a checkpoint."""
    tell("pause")
    try:
        yield
    finally:
        tell("unpause")
