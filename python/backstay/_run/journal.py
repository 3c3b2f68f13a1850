"""The event log and the evidence beside it. docs/run-events.md gives the format."""

from __future__ import annotations

import dataclasses
import json
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import case_file
from .background import Background
from .causes import cause_of
from .failure import Cause, Failure
from .wording import stamp

SCHEMA = "backstay.run/1"


class Journal:
    """Its storage may stall, so a failure is judged in `scratch`, and nothing waits for a write."""

    def __init__(self, path: str, job: str, program: str, scratch: str, say: Callable[[str], None]) -> None:
        self.path = path
        self._job, self._program, self._scratch, self._say = job, program, Path(scratch), say
        self._writer, self._judge, self._mover = map(Background, ("journal", "judge", "evidence"))
        self._troubles: set[str] = set()

    def record(self, event: str, **details: Any) -> None:
        line = {"schema": SCHEMA, "time": stamp(time.time()), "job": self._job, "event": event, **details}
        self._writer.do(lambda: self._try("write the event log", lambda: self._append(json.dumps(line))))

    def judge(self, failure: Failure, then: Callable[[Cause], None]) -> None:
        """`then` is called once, on another thread."""

        def work() -> None:
            cause = Cause("error", "the failure could not be judged")
            try:
                cause = self._cause_of(failure)
            finally:
                then(cause)

        self._judge.do(work)

    def finish(self) -> None:
        self._writer.finish(10)
        self._mover.finish(30)

    def _cause_of(self, failure: Failure) -> Cause:
        # With the time, since a job that is requeued counts its incidents anew.
        name = f"incident-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{failure.incident}"
        folder = self._scratch / name
        self._try("write the evidence", lambda: case_file.write(folder, failure))
        diagnosis = self._try("diagnose the failure", lambda: case_file.diagnose(self._program, folder))
        cause = cause_of(failure, diagnosis)
        if not folder.exists():
            return cause
        if not self.path or self.path.startswith(("/dev/std", "/dev/null", "/dev/fd/", "/proc/")):
            shutil.rmtree(folder, ignore_errors=True)
            return cause
        kept = os.path.join(f"{os.path.splitext(self.path)[0]}.evidence", name)
        self._mover.do(lambda: self._try("keep the evidence", lambda: _move(folder, kept)))
        return dataclasses.replace(cause, evidence=kept)

    def _append(self, line: str) -> None:
        if self.path:
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
            with open(self.path, "a") as file:
                file.write(line + "\n")

    def _try(self, what: str, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except (OSError, ValueError) as error:
            if what not in self._troubles:
                self._troubles.add(what)
                self._say(f"cannot {what}: {error}")
            return None


def _move(folder: Path, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    shutil.move(str(folder), target)
