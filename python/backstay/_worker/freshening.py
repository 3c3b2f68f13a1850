"""Makes a fork of the template what a new process would be."""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any

from . import titles
from .bind import bind


def become_worker(order: dict[str, Any], streams: list[int]) -> None:
    for number, stream in enumerate(streams, 1):
        os.dup2(stream, number)
        os.close(stream)
    if order["place"]:
        bind(*order["place"])
    sys.argv[1:] = order["arguments"]
    del os.environ[titles.ROOM_VARIABLE]
    os.environ.update(order["environment"])
    titles.show_environment(order["environment"])
    importlib.invalidate_caches()
    _reseed()


def _reseed() -> None:
    """Python's own `random` does this at a fork, and CUDA's generators are made later."""
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
