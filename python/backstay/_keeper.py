"""Talking to keepers: this rank's own, and those that dead trainers left on this node.

src/checkpoint/keeper.h describes the messages.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import select
import signal
import socket
import struct
import subprocess
import threading
import time
import weakref
from typing import Any

from ._engine import built_file
from ._errors import CheckpointError, warn

_LONGEST_MESSAGE = 64 << 10
_KEEPERS_ON_A_NODE = 128
_LONGEST_POLL_MS = 2**31 - 1


def _socket_name(root: str) -> str:
    return f"backstay-keeper-1-{os.geteuid()}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:32]}"


def _send(link: socket.socket, verb: str, descriptors: tuple[int, ...] = (), **details: Any) -> bool:
    """False if it was not sent. A keeper that has gone is also noticed when its answer is read."""
    message = json.dumps({"do": verb, **details}).encode()
    rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", number)) for number in descriptors]
    try:
        link.sendmsg([message], rights, socket.MSG_NOSIGNAL | socket.MSG_DONTWAIT)
    except OSError:
        return False
    return True


def _receive(link: socket.socket, seconds: float) -> dict[str, Any] | None:
    """None if nothing came in time. Once the keeper has gone, the event is "closed"."""
    ready = select.poll()
    ready.register(link, select.POLLIN)
    if not ready.poll(min(max(seconds, 0) * 1000, _LONGEST_POLL_MS)):
        return None
    try:
        message, descriptors, _, _ = socket.recv_fds(link, _LONGEST_MESSAGE, 1)
    except ConnectionResetError:  # what it sent before is still to come
        return _receive(link, seconds)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return {**json.loads(message), "descriptors": descriptors} if message else {"event": "closed"}


class Keeper:
    """The process that writes this rank's parts, and outlives it to finish the last one."""

    def __init__(self, root: str, timeout: float, linger: float, **settings: Any) -> None:
        self._timeout = timeout
        self._awaited = 0  # the sequence of the save that is being written
        self._link, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        times = {"timeout_us": int(timeout * 1e6), "linger_us": int(linger * 1e6)}
        _send(self._link, "start", (), root=root, name=_socket_name(root), **times, **settings)
        # The keeper inherits this, so no signal can end it before it has set its handlers.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            # Its own session keeps it clear of a launcher that kills the trainer's group. It holds none of
            # the job's pipes, so nothing waits for it.
            self._process = subprocess.Popen(
                [str(built_file("backstay-keeper")), str(os.getpid()), root],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        except OSError as error:
            self._link.close()
            raise CheckpointError(f"cannot start the checkpoint keeper: {error}") from error
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def is_writing(self) -> bool:
        return self._awaited > 0

    def submit(self, descriptor: int, **order: Any) -> None:
        self._awaited = order["sequence"]
        if not _send(self._link, "save", (descriptor,), **order):
            self._awaited = 0
            raise CheckpointError(f"cannot hand the snapshot to the keeper, process {self._process.pid}")

    def announce_failure(self, text: str, **place: int) -> None:
        _send(self._link, "fail", (), text=text[:2000], **place)

    def collect(self, *, block: bool) -> None:
        """Raises if the write has failed, and passes warnings on."""
        while event := self._next_event(block and self.is_writing):
            if event["event"] == "closed":
                awaited, self._awaited = self._awaited, 0
                if awaited:
                    raise CheckpointError(f"its keeper, process {self._process.pid}, {self._end()}")
                return
            if event.get("sequence") == self._awaited:
                self._awaited = 0
                if event["event"] == "failed":
                    raise CheckpointError(event["text"])

    def close(self, *, linger: bool = False) -> None:
        """Waits until old checkpoints are removed, unless it is to hold its snapshot for a restart."""
        try:
            _send(self._link, "leave" if linger else "close")
            while not linger and (self._next_event(block=True) or {}).get("event") != "closed":
                pass
        finally:
            self._link.close()
            self._reap(0 if linger else 1)

    def _next_event(self, block: bool) -> dict[str, Any] | None:
        # The keeper times the disk itself. This limit is for a keeper that has been stopped.
        silent_since = time.monotonic()
        while True:
            event = _receive(self._link, 1 if block else 0)
            if event and event["event"] == "warning":
                warn(event["text"])
            elif event or not block:
                return event
            elif time.monotonic() - silent_since > self._timeout + 2:
                self._process.kill()
                return {"event": "closed"}
            elif not self.is_alive():
                return _receive(self._link, 0) or {"event": "closed"}
            else:
                _send(self._link, "ping", sequence=self._awaited)

    def _end(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = self._process.wait(1)
            return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return "does not answer"

    def _reap(self, seconds: float) -> None:
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(RuntimeError):  # the interpreter is shutting down
                threading.Thread(target=self._process.wait, name="backstay-reaper", daemon=True).start()


def _call(name: str) -> socket.socket | None:
    link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    link.setblocking(False)
    if link.connect_ex(f"\0{name}") == 0:
        _, user, _ = struct.unpack("iII", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        if user == os.geteuid():
            return link
    link.close()
    return None


class Orphans:
    """The last snapshots of this folder's dead trainers on this node."""

    def __init__(self) -> None:
        self.memory: dict[str, int] = {}  # a descriptor for each part's checksum
        self._links: list[socket.socket] = []
        _all_orphans.add(self)

    def settle(self, root: str, timeout: float) -> None:
        """Waits until they are written and, where all ranks' are, committed."""
        name = _socket_name(root)
        self._links = [link for slot in range(_KEEPERS_ON_A_NODE) if (link := _call(f"{name}-{slot}"))]
        for link in self._links:
            _send(link, "settle")
        deadline = time.monotonic() + timeout
        for link in self._links:
            reply = _receive(link, deadline - time.monotonic())
            if reply is None:
                warn(f"{root}: the last snapshot of an earlier run is still being written, and is given up")
            elif reply.get("descriptors"):
                self.memory[reply["part"]] = reply["descriptors"][0]

    def dismiss(self) -> None:
        """Ends the keepers. The memory stays until release()."""
        while self._links:
            with self._links.pop() as link:
                _send(link, "dismiss")

    def release(self) -> None:
        while self._links:
            self._links.pop().close()
        while self.memory:
            os.close(self.memory.popitem()[1])


_all_orphans: weakref.WeakSet[Orphans] = weakref.WeakSet()


def _release_in_child() -> None:
    # A data loader's worker would hold a whole snapshot for as long as it lives.
    for orphans in _all_orphans:
        orphans.release()


os.register_at_fork(after_in_child=_release_in_child)
