"""Work that may stall, such as a write to shared storage, is kept off the threads that watch the job."""

from __future__ import annotations

import contextlib
import os
import queue
import threading
import time
import traceback
from collections.abc import Callable

_MOST_WAITING = 10_000


class Background:
    """Does the work in order."""

    def __init__(self, name: str) -> None:
        self._work: queue.Queue[Callable[[], object]] = queue.Queue(_MOST_WAITING)
        threading.Thread(target=self._run, name=f"backstay-{name}", daemon=True).start()

    def do(self, work: Callable[[], object]) -> None:
        with contextlib.suppress(queue.Full):
            self._work.put_nowait(work)

    def finish(self, seconds: float) -> None:
        done = threading.Event()
        self.do(done.set)
        done.wait(seconds)

    def _run(self) -> None:
        while True:
            try:
                self._work.get()()
            except Exception:
                traceback.print_exc()


class Voice(Background):
    """Our lines on standard error."""

    def __init__(self) -> None:
        super().__init__("voice")

    def say(self, text: str) -> None:
        lines = "".join(f"backstay: {line}\n" for line in text.splitlines())
        self.do(lambda: write_all(2, lines.encode(errors="replace")))


def write_all(descriptor: int, data: bytes) -> None:
    """A reader that has gone is no reason to stop a job."""
    with contextlib.suppress(OSError):
        while data:
            try:
                data = data[os.write(descriptor, data) :]
            except BlockingIOError:
                time.sleep(0.01)


class AwakeClock:
    """Counts only the time in which we ran, so that nobody is blamed for our own suspension or starvation."""

    _LONGEST_TICK = 1.0

    def __init__(self) -> None:
        self._seen, self._now = time.monotonic(), 0.0

    def __call__(self) -> float:
        before, self._seen = self._seen, time.monotonic()
        self._now += min(self._seen - before, self._LONGEST_TICK)
        return self._now
