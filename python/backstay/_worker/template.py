"""The template of warm workers: a Python that has been started for the script, and waits before running it.

A worker is a fork that returns from here. To import more, the template forks too. If the import did no harm
the child takes its place, and otherwise the child is thrown away.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator
from typing import Any

from . import freshening, titles
from .preloading import Lesson, Reading, objection_to_forking, open_files, preload

LONGEST_MESSAGE = 1 << 17
_TITLE = b"backstay-warm"
# Slurm signals every process of a step.
_NOT_FOR_US = (signal.SIGUSR1, signal.SIGUSR2, signal.SIGHUP)


class Template:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._link = socket.socket(fileno=settings["template"])
        self._link.set_inheritable(False)
        self._first_path: str = settings["first_path"]
        self._base: list[str] = settings["modules"]
        self._readings: list[Reading] = []
        self._lesson = Lesson([], {})
        self._objection: str | None = None
        self._packages: list[list[str]] = []
        self._tried: set[tuple[str, ...]] = set()
        self._trial: tuple[int, socket.socket] | None = None

    def serve(self) -> dict[str, Any]:
        """Returns only in a worker, with its settings."""
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _NOT_FOR_US)
        name, command = titles.rename(_TITLE), titles.show_command(_TITLE)  # or it would pass for a rank
        try:
            with self._importing():
                self._readings = preload(self._base)
            self._objection = objection_to_forking()
        except Exception as error:
            self._objection = f"an import fails: {error!r}"
        self._answer()
        settings = self._take_orders()
        titles.rename(name)
        titles.show_command(command)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return settings

    def _take_orders(self) -> dict[str, Any]:
        while True:
            self._begin_trial()
            sockets = [self._link, *(self._trial[1:] if self._trial else ())]
            if self._link not in select.select(sockets, [], [])[0]:
                self._end_trial()
                continue
            data, streams, _, _ = socket.recv_fds(self._link, LONGEST_MESSAGE, 2)
            if not data:
                os.killpg(0, signal.SIGKILL)  # with any trial
            order = json.loads(data)
            if order["is"] == "learn":
                self._learn(order)
                self._answer()
            elif self._fork_worker():
                freshening.become_worker(order, streams)
                return dict(order["settings"])
            for stream in streams:
                os.close(stream)

    def _answer(self, **details: Any) -> None:
        with contextlib.suppress(OSError):  # the launcher has gone, which the next read shows
            self._link.send(json.dumps({"objection": self._objection, **details}).encode())

    def _learn(self, order: dict[str, Any]) -> None:
        with open(order["file"]) as file:
            self._lesson = lesson = Lesson(**json.load(file))
        self._abandon_trial()
        self._objection = self._objection or lesson.native_objection() or lesson.objection(self._readings)
        self._packages = [] if self._objection else lesson.packages()

    def _fork_worker(self) -> bool:
        """True in the worker. Its parent ends at once, which hands it to the launcher."""
        theirs, ours = os.pipe()
        if (parent := os.fork()) == 0:
            parent = os.getpid()
            if os.fork() != 0:
                os._exit(0)
            while os.getppid() == parent:
                time.sleep(0.001)
            os.setsid()
            os.write(ours, b"%d" % os.getpid())
            for descriptor in (theirs, ours, self._link.detach()):
                os.close(descriptor)
            if self._trial:
                self._trial[1].close()
            return True
        os.close(ours)
        os.waitpid(parent, 0)
        self._answer(pid=int(os.read(theirs, 32)))
        os.close(theirs)
        return False

    def _begin_trial(self) -> None:
        while self._trial is None and self._packages:
            modules = [name for name in self._packages[0] if name not in sys.modules]
            if not modules or tuple(modules) in self._tried:
                del self._packages[0]
                continue
            ours, theirs = socket.socketpair()
            if child := os.fork():
                theirs.close()
                self._trial = child, ours
            else:
                ours.close()
                self._try(modules, theirs)

    def _try(self, modules: list[str], parent: socket.socket) -> None:
        """Returns as the template, or ends this process."""
        try:
            before = open_files()  # a new one would be shared by all workers
            with self._importing():
                readings = preload(modules)
            if self._lesson.objection(readings) or open_files() > before or objection_to_forking():
                os._exit(0)
            parent.send(b"+")
            parent.recv(1)  # until it has gone
        except BaseException:
            os._exit(0)
        parent.close()
        self._readings += readings
        del self._packages[0]

    def _end_trial(self) -> None:
        assert self._trial is not None
        if self._trial[1].recv(1):
            os._exit(0)
        self._tried.add(tuple(name for name in self._packages[0] if name not in sys.modules))
        self._abandon_trial()

    def _abandon_trial(self) -> None:
        if self._trial is not None:
            (child, link), self._trial = self._trial, None
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            link.close()

    @contextlib.contextmanager
    def _importing(self) -> Iterator[None]:
        """As the script would, but in silence. Python adds the script's folder to the path only later."""
        streams = [(number, os.dup(number)) for number in (1, 2)]
        with open(os.devnull, "w") as nowhere:
            for number, _ in streams:
                os.dup2(nowhere.fileno(), number)
        sys.path.insert(0, self._first_path)
        try:
            yield
        finally:
            sys.path.remove(self._first_path)
            for number, saved in streams:
                os.dup2(saved, number)
                os.close(saved)
