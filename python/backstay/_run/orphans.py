"""The launcher adopts orphans, which makes a fork of the template its own child. So it must reap them too."""

from __future__ import annotations

import contextlib
import ctypes
import os
import time

from . import processes

_PR_SET_CHILD_SUBREAPER = 36
_LOOK_SECONDS = 5


def adopt() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class Reaper:
    """A child that is waited for is gone at once. So one that is dead at two looks is nobody's."""

    def __init__(self) -> None:
        self._dead: set[int] = set()
        self._looked = time.monotonic()

    def look(self) -> None:
        if time.monotonic() - self._looked < _LOOK_SECONDS:
            return
        self._looked = time.monotonic()
        dead = {pid for pid in processes.own_orphans() if processes.state_of(pid) == "Z"}
        for pid in dead & self._dead:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        self._dead = dead - self._dead
