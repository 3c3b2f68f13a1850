"""Makes a fork of the template what a new process would be."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import os
import sys
from typing import Any

from .bind import bind

ROOM_VARIABLE = "BACKSTAY_ROOM"
ROOM = "." * 2048
_PR_SET_NAME, _PR_GET_NAME = 15, 16


def rename(name: bytes) -> bytes:
    """Sets the name that `ps` shows, and returns the old one."""
    libc, old = ctypes.CDLL(None), ctypes.create_string_buffer(16)
    libc.prctl(_PR_GET_NAME, old, 0, 0, 0)
    libc.prctl(_PR_SET_NAME, name, 0, 0, 0)
    return old.value


def become_worker(order: dict[str, Any], streams: list[int]) -> None:
    for number, stream in enumerate(streams, 1):
        os.dup2(stream, number)
        os.close(stream)
    if order["place"]:
        bind(*order["place"])
    sys.argv[1:] = order["arguments"]
    del os.environ[ROOM_VARIABLE]
    os.environ.update(order["environment"])
    with contextlib.suppress(OSError, ValueError, IndexError):
        _show_in_proc(order["environment"])
    importlib.invalidate_caches()
    _reseed()


def _show_in_proc(environment: dict[str, str]) -> None:
    """People find a rank by /proc/PID/environ, which shows only the block that a process was started with."""
    with open("/proc/self/stat", "rb") as file:
        start, end = map(int, file.read().rpartition(b")")[2].split()[47:49])
    if not 0 < start < end:
        return
    room = f"{ROOM_VARIABLE}={ROOM}".encode()
    at = ctypes.string_at(start, end - start).index(room)
    shown = b""
    for name, value in environment.items():
        entry = os.fsencode(f"{name}={value}\0")
        shown += entry if len(shown + entry) <= len(room) else b""
    ctypes.memmove(start + at, shown.ljust(len(room), b"\0"), len(room))


def _reseed() -> None:
    """Python's own `random` does this at a fork, and CUDA's generators are made later."""
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
