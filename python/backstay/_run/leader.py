"""The leader's sockets, threads and files. The decisions are the Coordinator's."""

from __future__ import annotations

import contextlib
import hmac
import ipaddress
import queue
import secrets
import selectors
import socket
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from typing import Any

from .._worker.wire import Message, Wire, encoded
from .background import AwakeClock, Voice
from .board import Board, BoardError
from .coordinator import Coordinator
from .failure import DIED, GAVE_UP, Cause, Failure
from .journal import Journal
from .link import BEAT_SECONDS
from .settings import Node, Rules

_TICK_SECONDS = 0.05
_KNOCK_BYTES = 1 << 10
_MESSAGE_BYTES = 64 << 20


class Leader:
    """Its port is open to whoever can read the key from the rendezvous."""

    def __init__(
        self, board: Board, rules: Rules, node: Node, journal: Journal, voice: Voice, *, tells_all: bool
    ) -> None:
        self._board, self._rules, self._node = board, rules, node
        self._journal, self._voice, self._tells_all = journal, voice, tells_all
        self._clock = AwakeClock()
        self._selector = selectors.DefaultSelector()
        self._knocking: dict[Wire, float] = {}
        self._names: dict[Wire, str | None] = {}  # None until its hello
        self._wires: dict[str, Wire] = {}
        self._calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._renew_now = threading.Event()
        self._confirmed = 0.0  # when the last renewal began that held
        self._status: int | None = None
        self._is_over = False
        self._beaten = self._ended_at = 0.0
        self._coordinator = Coordinator(rules, node, self, self._clock)
        self._thread = threading.Thread(target=self._run, name="backstay-leader", daemon=True)
        self._renewal = threading.Thread(target=self._renew, name="backstay-lease", daemon=True)

    def claim(self, token: Any, address: str | None) -> bool:
        self._listener = _listen("127.0.0.1" if self._rules.is_alone else "")
        self._record = {
            "host": self._node.host,
            "address": address or _address_towards(self._board),
            "port": self._listener.getsockname()[1],
            "key": secrets.token_hex(16),
            "hosts_store": self._board.is_here,
        }
        if not self._board.write(self._record, token):
            self._listener.close()
            return False
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._thread.start()
        if not self._board.is_here:
            self._renewal.start()
        return True

    def finish(self) -> None:
        """Gives the others time to hear the end, and to leave."""
        self._thread.join(5 if self._status is not None else 0)
        self._is_over = True
        if self._status is not None and self._renewal.is_alive():
            self._renewal.join(5)

    def send(self, names: Iterable[str], message: Message) -> None:
        data = encoded(message)
        for name in names:
            if name in self._wires:
                self._wires[name].send_encoded(data)

    def drop(self, name: str) -> None:
        if name in self._wires:
            self._wires[name].send({"is": "dropped"})  # which one that is frozen reads when it thaws
            self._close(self._wires[name])

    def say(self, text: str) -> None:
        self._voice.say(text)
        if self._tells_all:
            self.send(self._wires.keys() - {self._node.id}, {"is": "say", "text": text})

    def record(self, event: str, **details: Any) -> None:
        self._journal.record(event, **details)

    def judge(self, failure: Failure, then: Callable[[Cause], None]) -> None:
        self._journal.judge(failure, lambda cause: self._calls.put(lambda: then(cause)))

    def events_file(self) -> str:
        return self._journal.path

    def is_confirmed(self, since: float) -> bool:
        if self._board.is_here or self._confirmed > since:
            return True
        self._renew_now.set()
        return False

    def end(self, status: int) -> None:
        self._status, self._ended_at = status, self._clock()
        self._renew_now.set()

    def _run(self) -> None:
        try:
            while not self._is_over and (self._status is None or self._is_heard_out()):
                for key, _ in self._selector.select(_TICK_SECONDS):
                    self._accept() if key.data is None else self._hear(key.data)
                    self._beat()  # reading a large job's evidence takes seconds
                while not self._calls.empty():
                    self._calls.get()()
                self._coordinator.tick()
                self._beat()
                for wire in self._wires.values():
                    wire.flush()
        except Exception:
            self._voice.say(f"the leader has failed:\n{traceback.format_exc()}")
            self.send(list(self._wires), {"is": "end", "status": 1, "text": "the leader has failed"})
        self._listener.close()
        for wire in [*self._knocking, *self._names]:
            self._close(wire)

    def _is_heard_out(self) -> bool:
        return bool(self._wires) and self._clock() - self._ended_at < self._rules.lost_after

    def _beat(self) -> None:
        if self._clock() - self._beaten < BEAT_SECONDS:
            return
        self._beaten = self._clock()
        for wire in self._names:
            wire.send({"is": "beat"})
        for wire, since in list(self._knocking.items()):
            if self._clock() - since > self._rules.lost_after:
                self._close(wire)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                link, _ = self._listener.accept()
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                wire = Wire(link, _KNOCK_BYTES)
                self._knocking[wire] = self._clock()
                self._selector.register(wire, selectors.EVENT_READ, wire)

    def _hear(self, wire: Wire) -> None:
        for message in wire.receive():
            if wire in self._knocking:
                self._answer_knock(wire, message)
            elif name := self._names.get(wire):
                self._coordinator.hear(name, message)
            elif wire in self._names and message["is"] == "hello":
                self._greet(wire, message)
        if not wire.is_open:
            name = self._names.get(wire)
            self._close(wire)
            if name:
                self._coordinator.lose(name, DIED)

    def _answer_knock(self, wire: Wire, message: Message) -> None:
        if not hmac.compare_digest(ascii(message.get("key")), ascii(self._record["key"])):
            self._close(wire)
            return
        del self._knocking[wire]
        self._names[wire], wire.longest = None, _MESSAGE_BYTES
        wire.send({"is": "beat"})

    def _greet(self, wire: Wire, hello: Message) -> None:
        name = hello["node"]["id"]
        if name in self._wires:  # it gave us up before we did
            self.drop(name)
            self._coordinator.lose(name, GAVE_UP)
        self._names[wire], self._wires[name] = name, wire
        self._coordinator.greet(hello)

    def _close(self, wire: Wire) -> None:
        if wire in self._knocking or wire in self._names:
            self._knocking.pop(wire, None)
            self._wires.pop(self._names.pop(wire, None) or "", None)
            self._selector.unregister(wire)
            wire.close()

    def _renew(self) -> None:
        while not self._is_over or self._status is not None:
            self._renew_now.wait(BEAT_SECONDS)
            self._renew_now.clear()
            began, status = time.time(), self._status
            ending = {} if status is None else {"status": status}
            with contextlib.suppress(BoardError):
                record, token = self._board.read()
                if record is not None and record["key"] != self._record["key"]:
                    self._voice.say(f"the launcher on {record['host']} has taken the lead")
                    self._is_over = True
                    return
                if self._board.write({**self._record, "renewed": began, **ending}, token):
                    self._confirmed = began
                    if ending:
                        return


def _listen(host: str) -> socket.socket:
    if not host and socket.has_dualstack_ipv6():
        listener = socket.create_server(("", 0), family=socket.AF_INET6, backlog=4096, dualstack_ipv6=True)
    else:
        listener = socket.create_server((host, 0), backlog=4096)
    listener.setblocking(False)
    return listener


def _address_towards(board: Board) -> str:
    if board.is_here or board.host in ("localhost", "127.0.0.1", "::1"):
        return board.host
    with contextlib.suppress(OSError):
        family, _, _, _, target = socket.getaddrinfo(board.host, board.port, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect(target)  # which sends nothing
            own: str = probe.getsockname()[0]
        return board.host if ipaddress.ip_address(own).is_loopback else own
    return socket.getfqdn()
