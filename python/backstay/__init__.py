"""The parts of backstay that must run inside PyTorch. For everything else, call the program with --json."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._errors import CheckpointError, CheckpointWarning, Preempted, WrongNumbers

if TYPE_CHECKING:
    from ._checkpointer import Checkpointer
    from ._guard import Guard
    from ._objects import RandomState

__all__ = [
    "CheckpointError",
    "CheckpointWarning",
    "Checkpointer",
    "Guard",
    "Preempted",
    "RandomState",
    "WrongNumbers",
    "__version__",
]
__version__ = "0.1.0"

_HOMES = {"Checkpointer": "._checkpointer", "Guard": "._guard", "RandomState": "._objects"}


def __getattr__(name: str) -> Any:
    # Importing PyTorch takes seconds, so it waits until something needs it.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
