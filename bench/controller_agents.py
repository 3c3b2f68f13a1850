"""Thousands of simulated agents, which report to a server at an even rate."""

import contextlib
import json
import random
import selectors
import socket
import ssl
import time
import uuid
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

from controlled import Trust
from running import Running

REPORT_SECONDS = 30
MAX_LATE_SECONDS = 5  # a sender that fell further behind would not have offered the whole load
PATIENCE_SECONDS = 20
RECORD_BYTES = 16384  # the most that TLS sends at once, so none is left unread
CHANGING = 0.05  # of the reports are news, which is stored; the others are signs of life
FAILING = 0.002  # of the nodes fail in each round
FAULT = {"name": "gpu.xid", "status": "failed", "glyph": "gpu.off_bus", "component": "0000:9a:00"}
FAULT["detail"] = "NVRM: Xid (PCI:0000:9a:00): 79, pid=48211, name=python, GPU has fallen off the bus."
# It is all the same to the server, and the simulated agents share its cores.
UNCHECKED_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
UNCHECKED_TLS.check_hostname = False
UNCHECKED_TLS.verify_mode = ssl.CERT_NONE
# On a machine that prefers P-384, one thread could not make their handshakes in time.
UNCHECKED_TLS.set_ecdh_curve("prime256v1")

T = TypeVar("T")
Wait = tuple[ssl.SSLSocket, int]  # with the selector's event
Exchange = Generator[Wait, None, bool]  # ends with True for status 200


class SimulatedAgent:
    def __init__(self, name: str, number: int) -> None:
        self.name = name
        self.failed = False
        self._dice = random.Random(number)
        self._sequence = 0
        labels = {"rack": f"r{number // 32:03}", "pod": f"p{number // 1024}", "driver": "580.95.05"}
        labels |= {"kernel": "6.8.0-45-generic", "bios": f"2.{number % 3}.1", "vbios": "96.00.89.00.01"}
        labels |= {"gpu": "NVIDIA H100 80GB HBM3", "nic_firmware": "28.39.1002", "serial": f"SN{number:012}"}
        self._report: dict[str, object] = {"stream": uuid.uuid4().hex, "boot_id": str(uuid.uuid4())}
        self._report |= {"hardware": "8 NVIDIA H100 80GB HBM3, 8 InfiniBand ports", "labels": labels}

    def next_body(self) -> bytes:
        roll = self._dice.random()
        if self._sequence == 0 or roll < CHANGING:
            self.failed = self.failed or (self._sequence > 0 and roll < FAILING)
            self._sequence += 1
            self._report |= {"sequence": self._sequence, "busy": self.failed or not self._report.get("busy")}
            self._report["status"] = "failed" if self.failed else "healthy"
            self._report["faults"] = [FAULT] if self.failed else []
        self._report["time"] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return json.dumps({"schema": "backstay.reports/1", "reports": [self._report]}).encode()


@dataclass(frozen=True)
class Load:
    answered: int
    waits: list[float]  # from when each was due
    cpu_seconds: float
    own_cpu_seconds: float
    seconds: float


def awaited(connection: ssl.SSLSocket, call: Callable[[], T]) -> Generator[Wait, None, T]:
    while True:
        try:
            return call()
        except ssl.SSLWantReadError:
            yield connection, selectors.EVENT_READ
        except ssl.SSLWantWriteError:
            yield connection, selectors.EVENT_WRITE


def connect(address: str) -> ssl.SSLSocket:
    host, port = address.split(":")
    with socket.socket() as plain:
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        plain.settimeout(MAX_LATE_SECONDS)
        plain.connect((host, int(port)))  # on loopback this waits only if the server's queue is full
        plain.setblocking(False)
        return UNCHECKED_TLS.wrap_socket(plain, do_handshake_on_connect=False)


def is_open(connection: ssl.SSLSocket) -> bool:
    try:
        connection.recv(1)
    except OSError as error:
        return isinstance(error, ssl.SSLWantReadError)
    return False


def is_whole(response: bytes) -> bool:
    head, has_body, body = response.partition(b"\r\n\r\n")
    return bool(has_body) and len(body) >= int(head.lower().partition(b"content-length:")[2].split()[0])


def ask(connection: ssl.SSLSocket, request: bytes) -> Exchange:
    """The first write also makes the handshake."""
    while request:
        request = request[(yield from awaited(connection, partial(connection.send, request))) :]
    response = b""
    while not is_whole(response):
        yield connection, selectors.EVENT_READ
        if not (more := (yield from awaited(connection, partial(connection.recv, RECORD_BYTES)))):
            raise ConnectionResetError
        response += more
    return response.startswith(b"HTTP/1.1 200")


class Flight:
    """Exchanges under way. asyncio would cost so much that the agents, not the server, set the pace."""

    def __init__(self) -> None:
        self.answered = 0
        self.waits: list[float] = []
        self._selector = selectors.DefaultSelector()

    def advance(self, exchange: Exchange, due: float) -> None:
        try:
            self._selector.register(*next(exchange), (exchange, due))
        except StopIteration as end:
            self.answered += end.value
            self.waits.append(time.monotonic() - due)

    def poll(self, until: float) -> None:
        for key, _ in self._selector.select(until - time.monotonic()):
            self._selector.unregister(key.fd)
            self.advance(*key.data)

    def land(self) -> None:
        """Gives up those that are not answered in time."""
        end = time.monotonic() + PATIENCE_SECONDS
        while self._selector.get_map() and time.monotonic() < end:
            self.poll(end)
        self.waits += [time.monotonic() - key.data[1] for key in self._selector.get_map().values()]
        self._selector.close()


@dataclass(frozen=True)
class Sender:
    """Each agent keeps its connection, as a real one does."""

    address: str
    trust: Trust
    agents: list[SimulatedAgent]
    path: str
    connections: dict[str, ssl.SSLSocket] = field(default_factory=dict)

    def request_of(self, agent: SimulatedAgent) -> bytes:
        body, token = agent.next_body(), self.trust.token_file(agent.name).read_text().strip()
        head = f"POST {self.path.format(agent.name)} HTTP/1.1\r\nHost: {self.address}\r\n"
        head += f"Authorization: Bearer {token}\r\nContent-Type: application/json\r\n"
        return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body

    def report(self, agent: SimulatedAgent, due: float) -> Exchange:
        """If it is too late already it is given up, so that the round ends in time."""
        if time.monotonic() - due > MAX_LATE_SECONDS:
            return False
        with contextlib.suppress(OSError):
            kept = self.connections.pop(agent.name, None)
            connection = kept if kept and is_open(kept) else connect(self.address)
            is_acknowledged = yield from ask(connection, self.request_of(agent))
            self.connections[agent.name] = connection
            return is_acknowledged
        return False

    def rounds(self, server: Running, once: int, rounds: int) -> tuple[Load, Load]:
        """So many agents report once, with their handshakes, and then again."""
        try:
            return self.offer(server, once, 1), self.offer(server, once, rounds)
        finally:
            for connection in self.connections.values():
                connection.close()

    def offer(self, server: Running, agents: int, rounds: int) -> Load:
        start, spent, own = time.monotonic(), server.cpu_seconds(), time.thread_time()
        flight = Flight()
        for number in range(agents * rounds):
            due = start + number * REPORT_SECONDS / len(self.agents)
            flight.poll(due)
            while time.monotonic() < due:
                flight.poll(due)
            flight.advance(self.report(self.agents[number % agents], due), due)
        flight.land()
        spent, own = server.cpu_seconds() - spent, time.thread_time() - own
        return Load(flight.answered, flight.waits, spent, own, time.monotonic() - start)
