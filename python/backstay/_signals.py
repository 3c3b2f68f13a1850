"""Hears the signals that ask a job to stop, and ends the process when the grace time is over."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import threading
import weakref
from collections.abc import Sequence
from typing import Any


class StopSignals:
    def __init__(self, numbers: Sequence[int], grace: float | None) -> None:
        self.received = 0
        self.is_obeyed = False
        self._grace = grace
        self._timer: threading.Timer | None = None
        self._closed = False
        self._before = {number: signal.signal(number, self._handle) for number in numbers}
        self._wakeup = self._listen() if numbers and grace is not None else None
        _all_listeners.add(self)

    def note(self, number: int) -> None:
        """Also for a signal that another rank got."""
        if self.received or self._closed:
            return
        self.received = number
        if self._grace is not None:
            self._timer = threading.Timer(self._grace, self._run_out)
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        self._closed = True
        if self._timer is not None:
            self._timer.cancel()
        self._stop_listening()
        # Once the job is on its way out, a launcher that repeats the signal must not cut that short.
        if not self.is_obeyed:
            self._put_back(list(self._before))

    def pass_on(self) -> None:
        """After close(). An order to end that came too late for a step is not swallowed; a warning is."""
        if self.received in (signal.SIGTERM, signal.SIGINT) and not self.is_obeyed:
            self.is_obeyed = True
            signal.raise_signal(self.received)

    def leave_to_parent(self) -> None:
        """In a forked worker. It must still obey terminate(), but outlast a warning to the whole job."""
        self._closed = True
        self._stop_listening()
        self._put_back([number for number in self._before if number == signal.SIGTERM])

    def _handle(self, number: int, _: Any) -> None:
        self.note(number)

    def _put_back(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            if signal.getsignal(number) == self._handle:
                with contextlib.suppress(
                    ValueError, TypeError
                ):  # not the main thread, or not Python's handler
                    signal.signal(number, self._before[number])

    def _listen(self) -> socket.socket | None:
        """Python's handler must wait for the main thread, which may be stuck in a collective."""
        heard, wakeup = socket.socketpair()
        wakeup.setblocking(False)
        if (anothers := signal.set_wakeup_fd(wakeup.fileno())) != -1:  # as asyncio's
            signal.set_wakeup_fd(anothers)
            heard.close()
            wakeup.close()
            return None

        def listen() -> None:
            with heard:
                while byte := heard.recv(1):
                    if byte[0] in self._before:
                        self.note(byte[0])

        threading.Thread(target=listen, name="backstay-signals", daemon=True).start()
        return wakeup

    def _stop_listening(self) -> None:
        if self._wakeup is None:
            return
        wakeup, self._wakeup = self._wakeup, None
        try:
            if (current := signal.set_wakeup_fd(-1)) != wakeup.fileno():
                signal.set_wakeup_fd(current)
            wakeup.close()
        except ValueError:  # off the main thread, Python goes on writing to this descriptor
            wakeup.detach()

    def _run_out(self) -> None:
        if self._closed:
            return
        text = f"backstay: the grace time of {self._grace:g} s is over; what is staged is still written\n"
        with contextlib.suppress(OSError):
            os.write(2, text.encode())
        os._exit(128 + self.received)


_all_listeners: weakref.WeakSet[StopSignals] = weakref.WeakSet()


def _leave_all_to_parent() -> None:
    for listener in _all_listeners:
        listener.leave_to_parent()


os.register_at_fork(after_in_child=_leave_all_to_parent)
