"""What `ps` and /proc show of this process. All of it is best effort."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping

ROOM_VARIABLE = "BACKSTAY_ROOM"
ROOM = "." * 2048
_PR_SET_NAME, _PR_GET_NAME = 15, 16
_COMMAND_FIELD, _ENVIRONMENT_FIELD = 45, 47  # of /proc/self/stat, after the name


def rename(name: bytes) -> bytes:
    """Returns the old name."""
    libc, old = ctypes.CDLL(None), ctypes.create_string_buffer(16)
    libc.prctl(_PR_GET_NAME, old, 0, 0, 0)
    libc.prctl(_PR_SET_NAME, name, 0, 0, 0)
    return old.value


def show_command(words: bytes) -> bytes:
    """They end in NULs, and are cut to the room that the real ones took. Returns those shown until now."""
    start, old = _block(_COMMAND_FIELD)
    if old:
        ctypes.memmove(start, words[: len(old) - 1].ljust(len(old), b"\0"), len(old))
    return old


def show_environment(variables: Mapping[str, str]) -> None:
    """People find a rank by /proc/PID/environ, which shows only the block that a process was started with."""
    start, block = _block(_ENVIRONMENT_FIELD)
    room, shown = f"{ROOM_VARIABLE}={ROOM}".encode(), b""
    for name, value in variables.items():
        entry = os.fsencode(f"{name}={value}\0")
        shown += entry if len(shown + entry) <= len(room) else b""
    if room in block:
        ctypes.memmove(start + block.index(room), shown.ljust(len(room), b"\0"), len(room))


def _block(field: int) -> tuple[int, bytes]:
    try:
        with open("/proc/self/stat", "rb") as file:
            start, end = map(int, file.read().rpartition(b")")[2].split()[field : field + 2])
    except (OSError, ValueError):
        return 0, b""
    return start, ctypes.string_at(start, end - start) if 0 < start < end else b""
