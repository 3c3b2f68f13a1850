"""One worker process, and the monitors in it."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import subprocess
import time
from collections.abc import Iterator

from .._worker.monitor import STACK_SIGNAL
from .._worker.wire import Message, Wire
from . import processes
from .errors_tap import ErrorsTap
from .janitor import Janitor, signal_group
from .vitals import Vitals
from .warm import Fork

_EXIT_SECONDS = 8
_CONTEXT_SECONDS = 2  # of output before the last step


class Worker:
    """A wrapper may start several Pythons. The one that has made a step is watched, or else the newest."""

    def __init__(
        self,
        local_rank: int,
        process: subprocess.Popen[bytes] | Fork,
        vitals: Vitals,
        errors: ErrorsTap,
        stack_file: str,
        janitor: Janitor,
    ) -> None:
        self.local_rank, self.process, self.vitals, self.errors = local_rank, process, vitals, errors
        self.status: int | None = None
        self.ended_at: float | None = None  # Unix time
        self.stopped_at: float | None = None  # by us, before it ended
        self._stack_file, self._janitor = stack_file, janitor
        self._monitors: dict[Wire, int] = {}  # and their processes, oldest first
        self._watched: Wire | None = None
        self._has_group = True
        janitor.watch(process.pid)

    @property
    def was_stopped(self) -> bool:
        return self.stopped_at is not None

    @property
    def is_watched(self) -> bool:
        return self._watched is not None

    @property
    def is_frozen(self) -> bool:
        return processes.is_frozen(self.vitals.pid)

    @property
    def lingers(self) -> bool:
        """After an uncaught exception."""
        error = self.vitals.error
        return self.is_watched and error is not None and time.time() - error["time"] > _EXIT_SECONDS

    def attach(self, wire: Wire, pid: int) -> None:
        self._monitors[wire] = pid
        if not (self.is_watched and self.vitals.steps):
            self._watch(wire)

    def messages(self) -> Iterator[Message]:
        """Of the monitor that is watched."""
        for wire in list(self._monitors):
            yield from self.filter(wire, wire.receive())
            if not wire.is_open:
                wire.close()
                del self._monitors[wire]
                if wire is self._watched:
                    self._watch(next(reversed(self._monitors), None))

    def filter(self, wire: Wire, messages: list[Message]) -> Iterator[Message]:
        for message in messages:
            if message["is"] == "began" and wire is not self._watched:
                self._watch(wire)
            if wire is self._watched:
                yield message

    def note_end(self) -> None:
        self.status, self.ended_at = self.process.returncode, time.time()
        try:
            os.killpg(self.process.pid, 0)
        except OSError:  # its number may soon be another's
            self._forget_group()

    def signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.kill(self.vitals.pid, number)

    def signal_group(self, number: int) -> None:
        if self._has_group:
            signal_group(self.process.pid, number)

    def ask_for_dump(self) -> None:
        self.vitals.dump = {}
        if self._watched is not None:
            self._watched.send({"is": "dump"})

    def ask_for_stack(self) -> None:
        """Of Python's fault handler, which needs no GIL."""
        with contextlib.suppress(OSError):
            os.truncate(self._stack_file, 0)
        if self.is_watched:
            self.signal(STACK_SIGNAL)

    def thaw(self) -> None:
        self.ask_for_stack()  # which comes before it can move
        self.ask_for_dump()
        self.signal_group(signal.SIGCONT)

    def take_stack(self) -> None:
        with contextlib.suppress(OSError), open(self._stack_file, errors="replace") as file:
            self.vitals.dump["stack"] = file.read(1 << 20) or self.vitals.dump.get("stack", "")

    def evidence(self) -> Message:
        vitals = self.vitals
        last_step = vitals.steps["last"] + time.time() - time.monotonic() if vitals.steps else 0
        return {
            "rank": vitals.rank,
            "local_rank": self.local_rank,
            "pid": vitals.pid,
            "status": self.status,
            "ended_at": self.ended_at,
            "was_stopped": self.was_stopped,
            "is_unkillable": self.status is None and not processes.usage_of(vitals.pid).waits_for_storage,
            "error": vitals.error
            and {**vitals.error, "is_late": vitals.error["time"] > (self.stopped_at or math.inf)},
            "numbers": next((found for found in vitals.numbers if found["fatal"]), None),
            "errors": self.errors.lines(last_step - _CONTEXT_SECONDS),
        }

    def close(self) -> None:
        self._forget_group()
        with contextlib.suppress(OSError):
            os.unlink(self._stack_file)
        for wire in self._monitors:
            wire.close()

    def _watch(self, wire: Wire | None) -> None:
        self._watched = wire
        self.vitals.turn_to(self._monitors[wire] if wire else self.process.pid, is_watched=wire is not None)

    def _forget_group(self) -> None:
        if self._has_group:
            self._has_group = False
            self._janitor.forget(self.process.pid)
