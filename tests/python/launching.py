"""Runs the real `backstay run`, with this Python first on PATH."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[2] / "build/backstay"
TRAINING = str(Path(__file__).with_name("faulty_training.py"))


class Launch:
    def __init__(
        self, folder, *words, env=None, launcher=(PROGRAM, "run", "--events", "events.jsonl"), **popen
    ):
        self.folder = folder
        self._log = folder / f"output-{time.monotonic_ns()}"
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*launcher, *map(str, words)],
                cwd=folder,
                env={**os.environ, "PATH": path, "TMPDIR": str(folder), **(env or {})},
                **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **popen},
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def wait(self, seconds=180):
        try:
            return self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise AssertionError(self.output) from None

    def succeeds(self):
        assert self.wait() == 0, self.output
        return self

    def find(self, pattern, count=1):
        """Waits until the output has that many matches."""
        until(lambda: self.process.poll() is not None or len(re.findall(pattern, self.output)) >= count)
        found = re.findall(pattern, self.output)
        assert len(found) >= count, self.output
        return found

    def events(self, kind):
        lines = (self.folder / "events.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def close(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def processes_in(folder):
    """The ids of those that run there."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            found += [int(process.name)] if os.readlink(process / "cwd") == str(folder) else []
        except OSError:
            continue
    return found
