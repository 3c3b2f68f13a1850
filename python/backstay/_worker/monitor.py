"""Tells the launcher how this worker fares, from a thread of its own and from the script's."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import faulthandler
import os
import select
import signal
import socket
import sys
import time
from collections import deque
from typing import TYPE_CHECKING, Any

from . import collectives, stacks
from .imports import ImportWatch
from .wire import Message, Wire

if TYPE_CHECKING:
    from .steps import Steps

STACK_SIGNAL = signal.SIGRTMIN + 7
BEAT_SECONDS = 0.5
_BEATS_REMEMBERED = 20
_PLACES_OF_A_MOVING_THREAD = 3
_MOST_BACKLOG_BYTES = 1 << 20


class Monitor:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        link = socket.socket(socket.AF_UNIX)
        link.connect("\0" + settings["socket"])
        self._wire = Wire(link)
        self._sending = _thread.RLock()  # type: ignore[attr-defined]
        self._looking = _thread.allocate_lock()
        self._main = _thread.get_ident()
        self._is_on = True
        self._places: deque[int] = deque(maxlen=_BEATS_REMEMBERED)
        self._told_error: BaseException | None = None
        self._steps: Steps | None = None
        self._imports = ImportWatch(self._on_torch, settings["tells"])

    def start(self) -> None:
        # For when the GIL is held, and the thread below cannot answer.
        stack_file = os.open(self._settings["stack"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        faulthandler.register(STACK_SIGNAL, stack_file, all_threads=True)
        self.send({"is": "hello", "worker": self._settings["worker"]})
        os.register_at_fork(after_in_child=self._leave_to_parent)
        atexit.register(self._finish)
        # The library finds its listener here, whenever it is imported.
        sys.modules[__package__].listener = self._on_note  # type: ignore[attr-defined]
        self._imports.start()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they are the script's
        _thread.start_new_thread(self._watch, ())
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def send(self, message: Message) -> None:
        if self._is_on:
            with self._sending:
                if self._wire.backlog < _MOST_BACKLOG_BYTES:
                    self._wire.send(message)

    def _on_torch(self) -> None:
        try:
            from .steps import Steps

            self._steps = Steps(self.send)
        except Exception as error:
            print(f"backstay: this process's steps are not counted: {error!r}", file=sys.stderr)
        self._tell_imports()

    def _on_note(self, kind: str, details: dict[str, Any]) -> None:
        if kind == "numbers":
            self.send({"is": "numbers", **details})
        elif self._steps is not None:
            self._steps.note(kind, details)

    def _watch(self) -> None:
        ready = select.poll()
        ready.register(self._wire, select.POLLIN)
        while self._wire.is_open:
            ready.poll(BEAT_SECONDS * 1000)
            # Whatever the script does to PyTorch meanwhile, this thread must go on.
            with self._looking, contextlib.suppress(Exception):
                if not self._is_on:
                    return
                orders = self._wire.receive()
                self._beat()
                if orders:
                    self._dump()

    def _beat(self) -> None:
        self._tell_imports()
        if "threading" in sys.modules and not sys.modules["threading"].main_thread().is_alive():
            self._tell_error()  # other threads may keep the process from ending
        beat: Message = {"is": "beat"}
        if self._steps is not None:
            self._steps.tell()
        if self._steps is None or time.monotonic() - self._steps.last > BEAT_SECONDS:
            frames = stacks.frames_of(self._main)
            self._places.append(hash(tuple(frames)))
            beat["moves"] = len(set(self._places)) >= _PLACES_OF_A_MOVING_THREAD
            beat["other_progress"] = sum(collectives.issued().values()) + (
                self._steps.others if self._steps else 0
            )
            beat["waits"] = collectives.is_waiting(frames)
        self.send(beat)

    def _dump(self) -> None:
        place = stacks.place(stacks.frames_of(self._main))
        self.send({"is": "dump", "stack": stacks.text(self._main), "place": place})
        # Apart, since the recorder asks the GPU, which may not answer.
        self.send({"is": "dump", "issued": collectives.issued()})
        self.send({"is": "dump", "flight": collectives.flight_record()})

    def _tell_imports(self) -> None:
        with self._sending:
            if news := self._imports.news():
                self.send({"is": "imports", **news})

    def _tell_error(self) -> None:
        """Python leaves an uncaught exception here, which spares us a hook that the script could see."""
        error = getattr(sys, "last_value", None)
        if error is not None and error is not self._told_error:
            self._told_error = error
            self.send({"is": "error", **stacks.describe(error)})

    def _finish(self) -> None:
        if not self._is_on:
            return
        # A thread that is inside PyTorch when Python ends would abort the process.
        is_held = self._looking.acquire(timeout=2)
        self._tell_error()
        if self._steps is not None:
            self._steps.tell()
        self._is_on = False
        if is_held:
            self._looking.release()

    def _leave_to_parent(self) -> None:
        self._is_on = False
        self._sending = _thread.RLock()  # type: ignore[attr-defined]
        self._wire.close()
        self._imports.stop()
