"""Passes a worker's standard error on, and remembers its end for the diagnosis."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import termios
import threading
import time
import tty
from collections import deque

from .background import write_all
from .wording import stamp

_MOST_BYTES = 32 << 10


class ErrorsTap:
    """The worker writes to `inlet`, which is a terminal if the target is one."""

    def __init__(self, target: int) -> None:
        self._target = os.dup(target)
        self._outlet, self.inlet = _terminal_like(target) if os.isatty(target) else os.pipe()
        self._chunks: deque[tuple[float, bytes]] = deque()
        self._size = 0
        self._moving = threading.Lock()
        self._has_ended = False
        threading.Thread(target=self._pass_on, name="backstay-errors", daemon=True).start()

    def drain(self, seconds: float) -> None:
        """Until what is written has been passed on. The worker's children may hold the pipe for longer."""
        deadline = time.monotonic() + seconds
        while self._moving.acquire(timeout=max(deadline - time.monotonic(), 0)):
            is_empty = self._has_ended or not _is_readable(self._outlet, 0)
            self._moving.release()
            if is_empty or time.monotonic() > deadline:
                return
            time.sleep(0.002)

    def lines(self, since: float) -> str:
        """Each with the time at which it began."""
        lines: list[bytes] = []
        for when, chunk in list(self._chunks):
            for piece in chunk.splitlines(keepends=True) if when >= since else ():
                if lines and not lines[-1].endswith((b"\n", b"\r")):
                    lines[-1] += piece
                else:
                    lines.append(stamp(when).encode() + b" " + piece)
        return "".join(line.rstrip(b"\r\n").decode(errors="replace") + "\n" for line in lines)

    def _pass_on(self) -> None:
        while not self._has_ended:
            _is_readable(self._outlet, None)
            with self._moving:
                chunk = b""
                with contextlib.suppress(OSError):  # how a terminal ends
                    chunk = os.read(self._outlet, _MOST_BYTES // 2)
                self._remember(chunk)
                write_all(self._target, chunk)
                self._has_ended = not chunk
        os.close(self._outlet)
        os.close(self._target)

    def _remember(self, chunk: bytes) -> None:
        self._chunks.append((time.time(), chunk))
        self._size += len(chunk)
        while self._size > _MOST_BYTES:
            self._size -= len(self._chunks.popleft()[1])


def _is_readable(descriptor: int, milliseconds: int | None) -> bool:
    ready = select.poll()
    ready.register(descriptor, select.POLLIN)
    return bool(ready.poll(milliseconds))


def _terminal_like(target: int) -> tuple[int, int]:
    try:
        outlet, inlet = os.openpty()
    except OSError:
        return os.pipe()
    tty.setraw(inlet)
    with contextlib.suppress(OSError):
        fcntl.ioctl(inlet, termios.TIOCSWINSZ, fcntl.ioctl(target, termios.TIOCGWINSZ, bytes(8)))
    return outlet, inlet
