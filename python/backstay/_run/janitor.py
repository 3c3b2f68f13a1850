"""Ends the workers, and all that they started, if the launcher dies. It is run as a program too."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile


class Janitor:
    """It also removes `scratch`, a private folder on the local disk."""

    def __init__(self) -> None:
        self.scratch = tempfile.mkdtemp(prefix="backstay-run-")
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # which it inherits
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", __file__, self.scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def watch(self, group: int) -> None:
        self._tell(group)

    def forget(self, group: int) -> None:
        """Before its number can be another's."""
        self._tell(-group)

    def close(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=5)

    def _tell(self, number: int) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):
            self._process.stdin.write(b"%d\n" % number)


def signal_group(group: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _serve(scratch: str) -> None:
    groups = set()
    for number in map(int, sys.stdin):
        if number > 0:
            groups.add(number)
        else:
            groups.discard(-number)
    for group in groups:
        signal_group(group, signal.SIGKILL)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _serve(sys.argv[1])
