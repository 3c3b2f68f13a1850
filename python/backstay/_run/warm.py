"""The launcher's side of warm workers; _worker/template.py is the other."""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import _worker
from .._worker.template import LONGEST_MESSAGE
from .._worker.titles import ROOM, ROOM_VARIABLE
from .._worker.wire import Message
from . import orphans
from .janitor import Janitor, signal_group

# Most of a start is these. The first optimizer imports the second.
_BASES = (["torch", "torch._dynamo"], ["torch"])
# The launcher may have these too, as in a Kubeflow pod, and then with the values of its first worker.
_OF_A_RANK = re.compile(
    r"(LOCAL_|GROUP_|ROLE_)?(RANK|WORLD_SIZE)|MASTER_(ADDR|PORT)|TORCHELASTIC_RESTART_COUNT"
)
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


class Notes:
    """What the first worker of each attempt has imported, and the variables that any has set."""

    def __init__(self) -> None:
        self.files: dict[str, str | None] = {}
        self.changed_at: float | None = None  # since they were last taught
        self._story: dict[str, Any] = {}  # in order, and each item once
        self._others_variables: dict[str, str | None] = {}

    def add(self, news: Message, *, is_first_worker: bool) -> None:
        size = len(self._story) + len(self._others_variables)
        if is_first_worker:
            self._story.update({json.dumps(item): item for item in news["story"]})
            self.files.update(news["files"])
        else:
            self._others_variables.update(news["story"])
        if size != len(self._story) + len(self._others_variables):
            self.changed_at = time.monotonic()

    def as_lesson(self) -> Message:
        """For _worker/preloading.py. A variable that only others set counts as set from the start."""
        known = {item[0] for item in self._story.values() if not isinstance(item, str)}
        others = [list(item) for item in self._others_variables.items() if item[0] not in known]
        return {"story": [*others, *self._story.values()], "files": dict(self.files)}


class Warmth:
    """`command` is Python, its flags and the script, and `arguments` are the script's."""

    def __init__(
        self, command: Sequence[str], arguments: Sequence[str], janitor: Janitor, say: Callable[[str], None]
    ) -> None:
        self.notes = Notes()
        self.is_called_off: Callable[[], bool] = lambda: False  # nobody wants a worker any more
        self._command, self._arguments = list(command), list(arguments)
        self._janitor, self._say = janitor, say
        self._environment = {
            name: value for name, value in os.environ.items() if not _OF_A_RANK.fullmatch(name)
        }
        self._bases = list(_BASES)
        self._link: socket.socket | None = None
        self._owed = 0  # answers
        orphans.adopt()

    def start(self) -> None:
        """Call it once the launcher has its handlers, or workers would inherit its ignored signals."""
        self._link, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        is_module = "-m" in self._command[:-1]
        first_path = os.getcwd() if is_module else os.path.dirname(os.path.realpath(self._command[-1]))
        settings = {"template": theirs.fileno(), "modules": self._bases[0], "first_path": first_path}
        with theirs:
            self._process = subprocess.Popen(
                self._command + self._arguments,
                env=with_monitor({**self._environment, ROOM_VARIABLE: ROOM}, settings),
                pass_fds=[theirs.fileno()],
                # Python would remember that a file can seek, and a worker may get a pipe.
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self._janitor.watch(self._process.pid)
        self._owed = 1  # it says that it is ready
        if self.notes.files:
            self.notes.changed_at = 0

    def tend(self) -> bool:
        """True if the template has just been taught something."""
        while self._owed and self._has_answer(0):
            self._take_answer()
        changed_at = self.notes.changed_at
        return changed_at is not None and time.monotonic() - changed_at > _SETTLED_SECONDS and self._teach()

    def fork(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        settings: Message,
        streams: Sequence[int],
        where: Any,
    ) -> Fork | None:
        """None if this worker must start cold. Until a worker has been seen to import PyTorch, all must."""
        added = {name: value for name, value in environment.items() if self._environment.get(name) != value}
        if self.notes.changed_at is None and not self.notes.files:
            self.notes.add({"story": list(map(list, added.items())), "files": {}}, is_first_worker=True)
        if "torch" not in self.notes.files or not self._is_fit():
            return None
        order = {"is": "fork", "arguments": command[len(self._command) :], "environment": added}
        answer = (
            self._take_answer()
            if self._ask({**order, "settings": settings, "place": where}, streams)
            else None
        )
        return Fork(answer["pid"]) if answer else None

    def close(self) -> None:
        if self._link is not None:
            signal_group(self._process.pid, signal.SIGKILL)
            self._janitor.forget(self._process.pid)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self._link.close()
            self._process.stdout.close()  # type: ignore[union-attr]
        self._link, self._owed = None, 0

    def _is_fit(self) -> bool:
        """A template that is still importing is waited for: it is ahead of any cold start."""
        while self._link is not None and (self._owed or self.notes.changed_at is not None):
            if self._owed:
                self._take_answer()
            else:
                self._teach()  # which replaces one that has died
        return self._link is not None

    def _teach(self) -> bool:
        if self._link is None or self._owed or self.notes.changed_at is None:
            return False
        self.notes.changed_at = None
        path = os.path.join(self._janitor.scratch, "lesson.json")
        try:
            with open(path, "w") as file:
                json.dump(self.notes.as_lesson(), file)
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
        signal_group(self._process.pid, signal.SIGCONT)  # it may have been stopped with the ranks
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._has_answer(0.1):
            if time.monotonic() > deadline or self.is_called_off():
                self._give_up("their template is not ready")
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
        self.start()

    def _fall_back(self, reason: str) -> None:
        del self._bases[0]
        if self._bases:
            self._replace()
        else:
            self._give_up(reason)

    def _give_up(self, reason: str) -> None:
        self.close()
        self._say(f"workers will start cold, since {reason}")
