"""Running another program, which may be missing, hang, or be impossible to kill."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

_MOST_BYTES = 64 << 20  # of each stream; of more, the end is kept
_LOOK_EVERY_S = 0.02


@dataclass(frozen=True)
class Finished:
    status: int | None  # negative for a signal; None if it could not start or timed out, as `errors` says
    output: str
    errors: str

    def complaint(self) -> str:
        """Why it failed, on one line."""
        return " ".join(self.errors.split())[-500:] or f"exit status {self.status}"


def output_of(words: Sequence[str], seconds: float, given: str = "") -> Finished:
    """Runs it in a session of its own. `given` is its standard input, and must fit in a pipe."""
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            words, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except (OSError, ValueError) as error:
        return Finished(None, "", f"cannot run {words[0]}: {getattr(error, 'strerror', None) or error}")
    try:
        _feed(child, given)
        output, errors = _listen(child, time.monotonic() + seconds)
        status = child.poll()
    finally:
        _dismiss(child)
    if status is None:
        return Finished(None, output, f"{words[0]} did not end within {seconds:g} s")
    return Finished(status, output, errors)


def _feed(child: subprocess.Popen[bytes], given: str) -> None:
    assert child.stdin
    with child.stdin, contextlib.suppress(OSError):
        os.set_blocking(child.stdin.fileno(), False)
        child.stdin.write(given.encode(errors="replace"))


def _listen(child: subprocess.Popen[bytes], deadline: float) -> tuple[str, str]:
    """Until the child has ended, and not until the pipes close: what it left behind may hold them open."""
    assert child.stdout and child.stderr
    output, errors = bytearray(), bytearray()
    with selectors.PollSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ, output)
        selector.register(child.stderr, selectors.EVENT_READ, errors)
        while selector.get_map() and time.monotonic() < deadline:
            has_ended = child.poll() is not None
            ready = selector.select(0 if has_ended else _LOOK_EVERY_S)
            if has_ended and not ready:
                break
            for key, _ in ready:
                if piece := os.read(key.fd, 1 << 16):
                    key.data.extend(piece)
                    del key.data[:-_MOST_BYTES]
                else:
                    selector.unregister(key.fileobj)
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(max(0.0, deadline - time.monotonic()))
    return output.decode(errors="replace"), errors.decode(errors="replace")


def _dismiss(child: subprocess.Popen[bytes]) -> None:
    assert child.stdout and child.stderr
    child.stdout.close()
    child.stderr.close()
    if child.poll() is None:
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        # A process that waits inside a driver does not die, so another thread waits for it.
        threading.Thread(target=child.wait, name="backstay-reaper", daemon=True).start()
