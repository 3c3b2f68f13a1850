"""When a save is due: by step, by time, or on a signal. All ranks get one answer at the same step."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._ranks import Ranks

# A vote is read one step later, so that no rank waits for it. After a step this long, the wait costs less
# than the grace time that another step would use up.
_LONG_STEP_SECONDS = 1.0


class Due(NamedTuple):
    save: bool
    signal: int  # that asks the job to stop, or 0


class Schedule:
    def __init__(
        self,
        ranks: Ranks,
        steps: int | None,
        seconds: float | None,
        signals: Sequence[int],
        grace: float | None,
    ) -> None:
        self._ranks, self._steps, self._seconds, self._grace = ranks, steps, seconds, grace
        self._process = os.getpid()
        self._signal = 0
        self._timer: threading.Timer | None = None
        self._vote: Callable[[], list[int]] | None = None
        self._saves = 0
        self._last_call: float | None = None
        self.note_step(0)
        self._handlers_before = {number: signal.signal(number, self._on_signal) for number in signals}

    @property
    def is_set(self) -> bool:
        return bool(self._steps or self._seconds or self._handlers_before)

    def note_step(self, step: int) -> None:
        """That step is saved, or was loaded."""
        self._last_step, self._last_save = step, time.monotonic()
        self._saves += 1

    def due(self, step: int) -> Due:
        by_step = self._steps is not None and step // self._steps > self._last_step // self._steps
        if not self._seconds and not self._handlers_before:
            return Due(by_step, 0)
        stop, late_after, _ = self._hold_vote()
        if stop:
            self._start_grace(stop)
        # A vote from before the last save says nothing about the time since.
        return Due(by_step or bool(stop) or late_after == self._saves, stop)

    def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        for number, handler in self._handlers_before.items():
            # Once the job is on its way out, a launcher that repeats the signal must not cut that short.
            if not self._signal and signal.getsignal(number) == self._on_signal:
                with contextlib.suppress(
                    ValueError, TypeError
                ):  # not the main thread, or not Python's handler
                    signal.signal(number, handler)
        self._handlers_before = {}

    def _hold_vote(self) -> list[int]:
        now = time.monotonic()
        late = self._seconds is not None and now - self._last_save >= self._seconds
        long = self._last_call is None or now - self._last_call >= _LONG_STEP_SECONDS
        self._last_call = now
        earlier = self._vote() if self._vote is not None else [0, 0, 1]
        self._vote = self._ranks.begin_vote([self._signal, self._saves if late else 0, long])
        return self._vote() if earlier[2] or self._ranks.count == 1 else earlier

    def _on_signal(self, number: int, _: Any) -> None:
        if os.getpid() == self._process:
            self._start_grace(number)

    def _start_grace(self, number: int) -> None:
        if self._signal:
            return
        self._signal = number
        if self._grace is not None:
            self._timer = threading.Timer(self._grace, self._run_out)
            self._timer.daemon = True
            self._timer.start()

    def _run_out(self) -> None:
        text = f"backstay: the grace time of {self._grace:g} s is over; what is staged is still written\n"
        with contextlib.suppress(OSError):
            os.write(2, text.encode())
        os._exit(128 + self._signal)
