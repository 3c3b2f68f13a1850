"""This node's workers of one attempt: starting them, listening to them, and ending them."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import struct
import subprocess
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._worker.bind import bind
from .._worker.wire import Message, Wire
from .binding import Place
from .errors_tap import ErrorsTap
from .janitor import Janitor
from .vitals import Vitals
from .warm import Fork, Warmth, with_monitor
from .worker import Worker

_ANSWER_SECONDS = 1.5
_THAWED_SECONDS = 0.5
_DEATH_SECONDS = 30  # to give back a GPU's memory can take this long


class Crew:
    """Unless it `waits_for_exit`, a worker that lingers after an uncaught exception has failed."""

    def __init__(
        self, janitor: Janitor, warmth: Warmth | None, clock: Callable[[], float], *, waits_for_exit: bool
    ) -> None:
        self.workers: list[Worker] = []
        self.started_at = time.time()
        self._janitor, self._warmth, self._clock = janitor, warmth, clock
        self._waits_for_exit = waits_for_exit
        self._name = f"backstay-run-{uuid.uuid4().hex}"
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind("\0" + self._name)
        self._listener.listen(1024)
        self._listener.setblocking(False)
        self._strangers: dict[Wire, int] = {}  # that have yet to say whose they are, and their processes

    def start(
        self,
        command: Sequence[str],
        environment: dict[str, str],
        streams: tuple[int, int],
        place: Place | None,
    ) -> subprocess.Popen[bytes] | Fork:
        number, errors = len(self.workers), ErrorsTap(streams[1])
        # Two streams into one file must go the same way, or their lines would change places.
        inlets = (errors.inlet if os.path.sameopenfile(*streams) else streams[0], errors.inlet)
        stack_file = os.path.join(self._janitor.scratch, f"{self._name}-{number}.stack")
        tells = None if self._warmth is None else "variables" if number else "imports"
        settings = {"socket": self._name, "worker": number, "stack": stack_file, "tells": tells}
        where = (place.cores, place.memory_node) if place else None
        try:
            fork = self._warmth and self._warmth.fork(command, environment, settings, inlets, where)
            process = fork or _start_cold(command, with_monitor(environment, settings), inlets, where)
        finally:
            os.close(errors.inlet)
        vitals = Vitals(int(environment["RANK"]), process.pid, self._clock())
        self.workers.append(
            Worker(int(environment["LOCAL_RANK"]), process, vitals, errors, stack_file, self._janitor)
        )
        return process

    @property
    def running(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.status is None]

    @property
    def outcome(self) -> str | None:
        if any(worker.status or (worker.lingers and not self._waits_for_exit) for worker in self.workers):
            return "failed"
        if self.running:
            return None
        return "failed" if any(worker.was_stopped for worker in self.workers) else "succeeded"

    def poll(self) -> None:
        ended = [worker for worker in self.running if worker.process.poll() is not None]
        self._listen()  # after that, so that their last words are heard
        for worker in ended:
            worker.note_end()

    def status(self) -> list[Message]:
        return [worker.vitals.status(self._clock(), worker.status is None) for worker in self.workers]

    def signal(self, number: int) -> None:
        """To the workers alone: their data loaders would die of a warning."""
        for worker in self.running:
            worker.signal(number)

    def dump(self) -> list[Message]:
        """Stacks and flight records of those that are not frozen."""
        asked = [worker for worker in self.running if worker.is_watched and not worker.is_frozen]
        for worker in asked:
            worker.ask_for_dump()
        self._await_dumps(asked, _ANSWER_SECONDS)
        mute = [worker for worker in asked if "stack" not in worker.vitals.dump]
        for worker in mute:
            worker.ask_for_stack()
        self._wait(lambda: not mute, 0.2)
        return _dumps_of(asked, mute)

    def dump_frozen(self) -> list[Message]:
        """They run for a moment, so this is only for workers that are about to be killed."""
        asked = [worker for worker in self.running if worker.is_watched and worker.is_frozen]
        for worker in asked:
            worker.thaw()
        self._await_dumps(asked, _THAWED_SECONDS)
        return _dumps_of(asked, asked)

    def stop(self, number: int, grace: float) -> None:
        """Ends all of their process groups. A checkpoint's keeper is in none."""
        self.poll()
        for worker in self.running:
            worker.stopped_at = time.time()
            worker.signal_group(number)
            worker.signal_group(signal.SIGCONT)
        self._wait(lambda: not self.running, grace)
        for worker in self.workers:
            worker.signal_group(signal.SIGKILL)
        # One in a frozen cgroup may not die until it is thawed.
        self._wait(lambda: all(worker.is_frozen for worker in self.running), _DEATH_SECONDS)
        self._wait(lambda: not self.running, 1)
        for worker in self.workers:
            worker.errors.drain(1)

    def evidence(self) -> list[Message]:
        return [worker.evidence() for worker in self.workers]

    def close(self) -> None:
        for worker in self.workers:
            worker.close()
        for wire in self._strangers:
            wire.close()
        self._listener.close()

    def _await_dumps(self, asked: Sequence[Worker], seconds: float) -> None:
        self._wait(lambda: all("flight" in worker.vitals.dump for worker in asked), seconds)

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
                # The kernel's word, since a wrapper may give the worker process ids of its own.
                pid, user, _ = struct.unpack(
                    "iII", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
                )
                if user == os.geteuid() and pid > 0:
                    self._strangers[Wire(link)] = pid
        for worker in self.workers:
            self._hear(worker, worker.messages())
        for wire in list(self._strangers):
            if messages := wire.receive():
                worker = self.workers[messages[0]["worker"]]
                worker.attach(wire, self._strangers.pop(wire))
                self._hear(worker, worker.filter(wire, messages))
            elif not wire.is_open:
                del self._strangers[wire]

    def _hear(self, worker: Worker, messages: Iterable[Message]) -> None:
        for message in messages:
            if message["is"] == "imports" and self._warmth is not None:
                self._warmth.notes.add(message, is_first_worker=worker is self.workers[0])
            worker.vitals.hear(message, self._clock())


def _dumps_of(asked: Sequence[Worker], signalled: Sequence[Worker]) -> list[Message]:
    for worker in signalled:
        worker.take_stack()
    return [{"rank": worker.vitals.rank, **worker.vitals.dump} for worker in asked]


def _start_cold(
    command: Sequence[str], environment: dict[str, str], streams: tuple[int, int], where: Any
) -> subprocess.Popen[bytes]:
    def start() -> subprocess.Popen[bytes]:
        if where:
            bind(*where)
        output, errors = streams
        return subprocess.Popen(
            command, env=environment, stdout=output, stderr=errors, start_new_session=True
        )

    # A child inherits the binding of the thread that starts it.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(start).result()
