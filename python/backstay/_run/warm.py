"""The launcher's side of warm workers; _worker/template.py is the other."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import _worker
from .._worker.freshening import ROOM, ROOM_VARIABLE
from .._worker.template import LONGEST_MESSAGE
from .._worker.wire import Message
from . import orphans
from .janitor import Janitor, signal_group

# Most of a start is these. The first optimizer imports the second.
_BASES = (["torch", "torch._dynamo"], ["torch"])
_SETTLED_SECONDS = 1.0
_PATIENCE_SECONDS = 120


def with_monitor(environment: Mapping[str, str], settings: Message) -> dict[str, str]:
    path = [os.path.join(os.path.dirname(_worker.__file__), "site"), environment.get("PYTHONPATH", "")]
    ours = {"PYTHONPATH": os.pathsep.join(filter(None, path)), "BACKSTAY_WORKER": json.dumps(settings)}
    return {**environment, **ours}


class Fork:
    """As much of Popen as TorchElastic uses."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.returncode = os.waitstatus_to_exitcode(ended[1])
        return self.returncode

    def wait(self, timeout: float = 0) -> int:
        deadline = time.monotonic() + timeout
        while (status := self.poll()) is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(str(self.pid), timeout)
            time.sleep(0.01)
        return status


class Lesson:
    """What one worker of each attempt has imported; see _worker/preloading.py."""

    def __init__(self) -> None:
        self.story: list[Any] = []
        self.files: dict[str, str | None] = {}
        self.changed_at: float | None = None  # since it was last taught
        self._known: set[str] = set()

    def add(self, story: list[Any], files: dict[str, str | None]) -> None:
        for item in story:
            key = item if isinstance(item, str) else json.dumps(item)
            if key not in self._known:
                self._known.add(key)
                self.story.append(item)
                self.changed_at = time.monotonic()
        self.files.update(files)

    def as_message(self) -> Message:
        return {"story": list(self.story), "files": dict(self.files)}


class Warmth:
    """`command` is Python, its flags and the script, and `arguments` are the script's."""

    def __init__(
        self, command: Sequence[str], arguments: Sequence[str], janitor: Janitor, say: Callable[[str], None]
    ) -> None:
        self.lesson = Lesson()
        self._command, self._arguments = list(command), list(arguments)
        self._janitor, self._say = janitor, say
        self._environment = dict(os.environ)
        self._bases = list(_BASES)
        self._link: socket.socket | None = None
        self._owed = 0  # answers
        orphans.adopt()
        self._start()

    def added_variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in environment.items() if self._environment.get(name) != value}

    def tend(self) -> bool:
        """True if the template has just been taught something."""
        while self._owed and self._has_answer(0):
            self._take_answer()
        changed_at = self.lesson.changed_at
        return changed_at is not None and time.monotonic() - changed_at > _SETTLED_SECONDS and self._teach()

    def fork(self, command: Sequence[str], order: Message, streams: Sequence[int]) -> Fork | None:
        """None if this worker must start cold. Until a worker has been seen to import PyTorch, all must."""
        if "torch" not in self.lesson.files or not self._is_fit():
            return None
        order = {**order, "is": "fork", "arguments": command[len(self._command) :]}
        answer = self._take_answer() if self._ask(order, streams) else None
        return Fork(answer["pid"]) if answer else None

    def close(self) -> None:
        if self._link is not None:
            signal_group(self._process.pid, signal.SIGKILL)
            self._janitor.forget(self._process.pid)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self._link.close()
        self._link, self._owed = None, 0

    def _start(self) -> None:
        self._link, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        is_module = "-m" in self._command[:-1]
        first_path = os.getcwd() if is_module else os.path.dirname(os.path.realpath(self._command[-1]))
        settings = {"template": theirs.fileno(), "modules": self._bases[0], "first_path": first_path}
        with theirs:
            self._process = subprocess.Popen(
                self._command + self._arguments,
                env=with_monitor({**self._environment, ROOM_VARIABLE: ROOM}, settings),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._janitor.watch(self._process.pid)
        self._owed = 1  # it says that it is ready
        if self.lesson.story:
            self.lesson.changed_at = 0

    def _is_fit(self) -> bool:
        """A template that is still importing is waited for: it is ahead of any cold start."""
        while self._link is not None and (self._owed or self._teach()):
            self._take_answer()
        return self._link is not None

    def _teach(self) -> bool:
        if self._link is None or self._owed or self.lesson.changed_at is None:
            return False
        self.lesson.changed_at = None
        path = os.path.join(self._janitor.scratch, "lesson.json")
        try:
            with open(path, "w") as file:
                json.dump(self.lesson.as_message(), file)
        except OSError as error:
            self._give_up(str(error))
        return self._ask({"is": "learn", "file": path})

    def _ask(self, order: Message, streams: Sequence[int] = ()) -> bool:
        data = json.dumps(order).encode()
        if self._link is None or len(data) > LONGEST_MESSAGE:
            return False
        try:
            socket.send_fds(self._link, [data], streams)
        except OSError:
            self._replace()
            return False
        self._owed += 1
        return True

    def _has_answer(self, seconds: float) -> bool:
        assert self._link is not None
        ready = select.poll()
        ready.register(self._link, select.POLLIN)
        return bool(ready.poll(seconds * 1000))

    def _take_answer(self) -> Message | None:
        """None if the template is of no use. It has then been replaced, or given up."""
        assert self._link is not None
        if not self._has_answer(_PATIENCE_SECONDS):
            self._give_up("their template does not answer")
            return None
        try:
            answer: Message = json.loads(self._link.recv(LONGEST_MESSAGE))
        except (OSError, ValueError):
            self._fall_back("their template has died")
            return None
        self._owed -= 1
        if answer["objection"]:
            self._fall_back(answer["objection"])
            return None
        return answer

    def _replace(self) -> None:
        self.close()
        self._start()

    def _fall_back(self, reason: str) -> None:
        del self._bases[0]
        if self._bases:
            self._replace()
        else:
            self._give_up(reason)

    def _give_up(self, reason: str) -> None:
        self.close()
        self._say(f"workers will start cold, since {reason}")
