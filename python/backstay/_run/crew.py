"""This node's workers of one attempt: starting them, listening to them, and ending them."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import signal
import socket
import struct
import subprocess
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._worker.bind import bind
from .._worker.monitor import STACK_SIGNAL
from .._worker.wire import Message, Wire
from . import processes
from .binding import Place
from .errors_tap import ErrorsTap
from .janitor import Janitor, signal_group
from .vitals import Vitals
from .warm import Fork, Warmth, with_monitor

_ANSWER_SECONDS = 1.5
_EXIT_SECONDS = 8
_DEATH_SECONDS = 30  # to give back a GPU's memory can take this long
_CONTEXT_SECONDS = 2  # of output before the last step


@dataclasses.dataclass
class Worker:
    local_rank: int
    process: subprocess.Popen[bytes] | Fork
    errors: ErrorsTap
    stack_file: str
    vitals: Vitals
    wire: Wire | None = None
    status: int | None = None
    ended_at: float | None = None  # Unix time
    was_stopped: bool = False  # by us, before it ended


class Crew:
    """Unless it `waits_for_exit`, a worker that lingers after an uncaught exception has failed."""

    def __init__(
        self, janitor: Janitor, warmth: Warmth | None, clock: Callable[[], float], *, waits_for_exit: bool
    ) -> None:
        self._waits_for_exit = waits_for_exit
        self.workers: list[Worker] = []
        self.started_at = time.time()
        self._janitor, self._warmth, self._clock = janitor, warmth, clock
        self._name = f"backstay-run-{uuid.uuid4().hex}"
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind("\0" + self._name)
        self._listener.listen(1024)
        self._listener.setblocking(False)
        self._strangers: list[Wire] = []

    def start(
        self,
        command: Sequence[str],
        environment: dict[str, str],
        streams: tuple[int, int],
        place: Place | None,
    ) -> subprocess.Popen[bytes] | Fork:
        number, errors = len(self.workers), ErrorsTap(streams[1])
        stack_file = os.path.join(self._janitor.scratch, f"{self._name}-{number}.stack")
        teaches = self._warmth is not None and number == 0
        settings = {"socket": self._name, "worker": number, "stack": stack_file, "tells_imports": teaches}
        where = (place.cores, place.memory_node) if place else None
        process: subprocess.Popen[bytes] | Fork | None = None
        try:
            if self._warmth is not None:
                added = self._warmth.added_variables(environment)
                order = {"settings": settings, "environment": added, "place": where}
                process = self._warmth.fork(command, order, (streams[0], errors.inlet))
                if not self._warmth.lesson.story:
                    self._warmth.lesson.add([list(item) for item in added.items()], {})
            if process is None:
                process = _start_cold(command, with_monitor(environment, settings), streams[0], errors, where)
        finally:
            os.close(errors.inlet)
        self._janitor.watch(process.pid)
        vitals = Vitals(int(environment["RANK"]), process.pid, self._clock())
        self.workers.append(Worker(int(environment["LOCAL_RANK"]), process, errors, stack_file, vitals))
        return process

    @property
    def running(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.status is None]

    @property
    def outcome(self) -> str | None:
        if any(worker.status or self._lingers(worker) for worker in self.workers):
            return "failed"
        if self.running:
            return None
        return "failed" if any(worker.was_stopped for worker in self.workers) else "succeeded"

    def poll(self) -> None:
        ended = [worker for worker in self.running if worker.process.poll() is not None]
        self._listen()  # after that, so that their last words are heard
        for worker in ended:
            worker.status, worker.ended_at = worker.process.returncode, time.time()

    def status(self) -> list[Message]:
        return [worker.vitals.status(self._clock(), worker.status is None) for worker in self.workers]

    def signal(self, number: int) -> None:
        """To the workers alone: their data loaders would die of a warning."""
        for worker in self.running:
            with contextlib.suppress(OSError):
                os.kill(worker.vitals.pid, number)

    def dump(self, *, thaws: bool = False) -> list[Message]:
        """Stacks and flight records. A frozen worker has none, unless it may run for a moment."""
        asked = [w for w in self.running if w.wire and processes.is_frozen(w.vitals.pid) == thaws]
        for worker in asked:
            worker.vitals.dump = {}
            if thaws:
                _signal_for_stack(worker)  # which comes before it can move
                signal_group(worker.process.pid, signal.SIGCONT)
            assert worker.wire is not None
            worker.wire.send({"is": "dump"})
        self._wait(
            lambda: all("flight" in w.vitals.dump for w in asked), _ANSWER_SECONDS / (3 if thaws else 1)
        )
        silent = [worker for worker in asked if thaws or "stack" not in worker.vitals.dump]
        if silent and not thaws:
            for worker in silent:
                _signal_for_stack(worker)
            self._wait(lambda: False, 0.2)
        for worker in silent:
            with contextlib.suppress(OSError), open(worker.stack_file, errors="replace") as file:
                worker.vitals.dump["stack"] = file.read(1 << 20) or worker.vitals.dump.get("stack", "")
        return [{"rank": worker.vitals.rank, **worker.vitals.dump} for worker in asked]

    def ask_to_stop(self, number: int) -> None:
        self.poll()
        for worker in self.running:
            worker.was_stopped = True
            signal_group(worker.process.pid, number)
            signal_group(worker.process.pid, signal.SIGCONT)

    def stop(self, number: int, grace: float) -> None:
        """Ends all of their process groups. A checkpoint's keeper is in none."""
        if not all(worker.was_stopped for worker in self.running):
            self.ask_to_stop(number)
        self._wait(lambda: not self.running, grace)
        for worker in self.workers:
            signal_group(worker.process.pid, signal.SIGKILL)
        # One in a frozen cgroup may not die until it is thawed.
        self._wait(lambda: all(processes.is_frozen(w.vitals.pid) for w in self.running), _DEATH_SECONDS)
        self._wait(lambda: not self.running, 1)
        for worker in self.workers:
            worker.errors.drain(1)

    def evidence(self) -> list[Message]:
        return [self._evidence_of(worker) for worker in self.workers]

    def close(self) -> None:
        for worker in self.workers:
            self._janitor.forget(worker.process.pid)
            with contextlib.suppress(OSError):
                os.unlink(worker.stack_file)
        for wire in self._strangers + [worker.wire for worker in self.workers if worker.wire]:
            wire.close()
        self._listener.close()

    def _lingers(self, worker: Worker) -> bool:
        error = worker.vitals.error
        is_late = error is not None and time.time() - error["time"] > _EXIT_SECONDS
        return is_late and worker.status is None and not self._waits_for_exit

    def _evidence_of(self, worker: Worker) -> Message:
        vitals = worker.vitals
        last_step = vitals.steps["last"] + time.time() - time.monotonic() if vitals.steps else 0
        return {
            "rank": vitals.rank,
            "local_rank": worker.local_rank,
            "pid": vitals.pid,
            "status": worker.status,
            "ended_at": worker.ended_at,
            "was_stopped": worker.was_stopped,
            "is_unkillable": worker.status is None and not processes.usage_of(vitals.pid).waits_for_storage,
            "error": vitals.error,
            "numbers": next((found for found in vitals.numbers if found["fatal"]), None),
            "errors": worker.errors.lines(last_step - _CONTEXT_SECONDS),
        }

    def _wait(self, is_over: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.poll()
        while not is_over() and time.monotonic() < deadline:
            time.sleep(0.005)
            self.poll()

    def _listen(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                link, _ = self._listener.accept()
                _, user, _ = struct.unpack("iII", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
                if user == os.geteuid():
                    self._strangers.append(Wire(link))
        for worker in self.workers:
            if worker.wire is not None:
                self._hear(worker, worker.wire.receive())
                if not worker.wire.is_open:  # a wrapper may go on to start another Python
                    worker.wire.close()
                    worker.wire, worker.vitals.is_watched, worker.vitals.pid = None, False, worker.process.pid
        for wire in list(self._strangers):
            if (messages := wire.receive()) or not wire.is_open:
                self._strangers.remove(wire)
            if messages:
                worker = self.workers[messages[0]["worker"]]
                worker.wire = wire
                self._hear(worker, messages)

    def _hear(self, worker: Worker, messages: list[Message]) -> None:
        for message in messages:
            if message["is"] == "imports" and self._warmth is not None:
                self._warmth.lesson.add(message["story"], message["files"])
            worker.vitals.hear(message, self._clock())


def _signal_for_stack(worker: Worker) -> None:
    with contextlib.suppress(OSError):
        os.truncate(worker.stack_file, 0)
        os.kill(worker.vitals.pid, STACK_SIGNAL)


def _start_cold(
    command: Sequence[str], environment: dict[str, str], output: int, errors: ErrorsTap, where: Any
) -> subprocess.Popen[bytes]:
    def start() -> subprocess.Popen[bytes]:
        if where:
            bind(*where)
        return subprocess.Popen(
            command, env=environment, stdout=output, stderr=errors.inlet, start_new_session=True
        )

    # A child inherits the binding of the thread that starts it.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(start).result()
