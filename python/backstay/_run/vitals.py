"""One worker's vital signs, from its own messages and from /proc."""

from __future__ import annotations

import time
from collections import deque
from typing import Any

from .._worker.wire import Message
from . import processes
from .processes import Usage

_LOOK_AFTER_SECONDS = 1.0  # without a step
_LOOKS = 7
_BUSY_SHARE = 0.1  # of a core
_BUSY_BYTES_PER_S = 64 << 10
_GIL_HELD_SECONDS = 3
_WINDOWS_TOLD = 12
_SAVES_TOLD = 4


class Vitals:
    """`now` is on the launcher's AwakeClock. Times that a worker sends are monotonic."""

    def __init__(self, rank: int, pid: int, now: float) -> None:
        self.rank, self.pid = rank, pid
        self.is_watched = False  # it is a Python, with our monitor in it
        self.beginning: Message = {}
        self.steps: Message = {}
        self.window: Message = {}
        self.saved_at: float | None = None  # Unix time
        self.error: Message | None = None
        self.numbers: list[Message] = []
        self.dump: Message = {}
        self._beat: Message = {}
        self._heard = self._thawed = now
        self._windows: deque[Message] = deque(maxlen=_WINDOWS_TOLD)
        self._saves: deque[tuple[int | None, int]] = deque(maxlen=_SAVES_TOLD)
        self._looks: deque[tuple[float, Usage]] = deque(maxlen=_LOOKS)

    def turn_to(self, pid: int, *, is_watched: bool) -> None:
        """Another process of this worker. The last one's error is kept until there is another Python."""
        self.pid, self.is_watched, self._beat = pid, is_watched, {}
        self.error = None if is_watched else self.error
        self._looks.clear()

    def hear(self, message: Message, now: float) -> None:
        self._heard = now
        kind = message.pop("is")
        if kind == "beat":
            self._beat.update(message)
        elif kind == "steps":
            self.steps = message
        elif kind == "began":
            self.beginning = message
        elif kind == "window":
            self.window = message
            self._windows.append(message)
        elif kind == "saved":
            self.saved_at = time.time()
            self._saves.append((message["label"], message["steps"]))
        elif kind == "error":
            self.error = {**message, "time": time.time()}
        elif kind == "numbers":
            self.numbers.append(message)
        elif kind == "dump":
            self.dump.update(message)

    def status(self, now: float, is_running: bool) -> dict[str, Any]:
        """The fields of attempt.Rank. It hands over the windows that are new."""
        windows, clock = list(self._windows), time.monotonic()
        self._windows.clear()
        status = {
            "rank": self.rank,
            "beginning": self.beginning,
            "saves": list(self._saves),
            "windows": windows,
            "other_progress": self._beat.get("other_progress", 0),
            "frozen_s": self._frozen_for(now) if is_running else 0,
            "activity": self._activity(now) if is_running else "done",
            **self.steps,
        }
        for name in ("first", "last") if self.steps else ():
            status[name] = clock - self.steps[name]  # as ages, since the nodes' clocks differ
        return status

    def _frozen_for(self, now: float) -> float:
        if now - self._heard < _LOOK_AFTER_SECONDS:
            self._thawed = self._heard
        elif not processes.is_frozen(self.pid):
            self._thawed = now
        return now - self._thawed

    def _activity(self, now: float) -> str:
        if time.monotonic() - self.steps.get("last", 0) < _LOOK_AFTER_SECONDS:
            self._looks.clear()
            return "working"
        if not self._looks or now - self._looks[-1][0] >= _LOOK_AFTER_SECONDS:
            self._looks.append((now, processes.usage_of(self.pid)))
        if len(self._looks) < 2 or processes.state_of(self.pid) == "t":  # in a debugger
            return "working"
        looks = [usage for _, usage in self._looks]
        is_silent = self.is_watched and now - self._heard > _GIL_HELD_SECONDS
        computes = self._keeps_up("own_cpu_s", _BUSY_SHARE) or all(usage.is_runnable for usage in looks)
        if (
            (computes and not is_silent and self._beat.get("moves", not self.is_watched))
            or self._keeps_up("childrens_cpu_s", _BUSY_SHARE)
            or self._keeps_up("moved_bytes", _BUSY_BYTES_PER_S)
        ):
            return "working"
        if all(usage.waits_for_storage for usage in looks[-2:]):
            return "storage"
        if self._beat.get("waits") and not is_silent:  # NCCL's waiting keeps a core busy
            return "waiting"
        return "standstill" if computes or is_silent else "idle"

    def _keeps_up(self, counter: str, rate: float) -> bool:
        """For half of the time at least. A logger that wakes now and then must not hide a deadlock."""
        looks = [(when, getattr(usage, counter)) for when, usage in self._looks]
        busy = [
            count - before > rate * (when - then) for (then, before), (when, count) in zip(looks, looks[1:])
        ]
        return 2 * busy.count(True) >= len(busy)
