"""The real leader, its sockets and `diagnose`, with a thousand made-up launchers of eight ranks."""

import dataclasses
import json
import resource
import selectors
import socket
import time
from types import SimpleNamespace

import pytest
from backstay._run.background import Voice
from backstay._run.board import Board
from backstay._run.journal import Journal
from backstay._run.leader import Leader
from backstay._run.settings import Node, Rules
from backstay._worker.wire import Wire

NODES, RANKS, SLOW, KILLED = 1000, 8, 4321, 1234


class Launcher:
    def __init__(self, number, record):
        self.wire = Wire(socket.create_connection(("127.0.0.1", record["port"])))
        self.start, self.windows, self.has_failed = None, 0, False
        node = dataclasses.asdict(
            Node(f"id{number}", f"n{number}", f"id{number}", workers=RANKS, order=number)
        )
        self.wire.send({"is": "knock", "key": record["key"]})
        self.wire.send({"is": "hello", "node": node, "history": None, "last": []})

    @property
    def ranks(self):
        return range(self.start["rank"], self.start["rank"] + RANKS)

    def send(self, kind, **details):
        self.wire.send({"is": kind, "attempt": self.start and self.start["attempt"], **details})

    def beat(self):
        if self.start is None:
            return self.send("beat")
        window = {"number": self.windows, "step": 1, "data": 0.001, "wait": 0.1}
        self.windows += 1
        ranks = [
            {
                "rank": rank,
                "steps": 10 * self.windows,
                "windows": [{**window, "compute": 0.9 if rank == SLOW else 0.6}],
            }
            for rank in self.ranks
        ]
        self.send("status", ranks=ranks, outcome="failed" if self.has_failed else None)

    def obey(self, order):
        if order["is"] == "open":
            self.send("store")
        elif order["is"] == "start":
            self.start = order
        elif order["is"] == "look":
            self.send("look", rank=order["rank"], text="", surroundings={})
        elif order["is"] == "stop":
            self.send(
                "evidence",
                workers=[self.evidence(rank) for rank in self.ranks],
                dumps=[],
                kernel="",
                faults=[],
            )
            self.start, self.has_failed = None, False

    def evidence(self, rank):
        errors = f"[rank{rank}]: RuntimeError: [gloo/pair.cc:1] Connection closed by peer [10.0.0.1]:1\n"
        worker = {"rank": rank, "local_rank": rank % RANKS, "pid": 100 + rank, "ended_at": time.time()}
        worker.update(error=None, numbers=None, is_unkillable=False, was_stopped=rank != KILLED)
        return {**worker, "status": -9 if rank == KILLED else -15, "errors": "" if rank == KILLED else errors}


@pytest.fixture
def many_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < 3 * NODES:
        pytest.skip("too few files may be open")
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_one_slow_and_one_killed_rank_are_found_among_8000(tmp_path, program, many_files):
    meeting = {"rdzv_backend": "c10d", "rdzv_endpoint": "localhost:0", "run_id": "j", "rdzv_configs": {}}
    board = Board(SimpleNamespace(min_nodes=NODES, max_nodes=NODES, **meeting))
    # The launchers share this process, so on a busy machine they may fall behind.
    rules, voice, log = (
        Rules("j", NODES, NODES, 1, lost_after=120, is_alone=True),
        Voice(),
        tmp_path / "log/run.jsonl",
    )
    leader = Leader(
        board,
        rules,
        Node("id0", "n0", "id0"),
        Journal(str(log), "j", program, str(tmp_path), print),
        voice,
        tells_all=False,
    )
    assert leader.claim(None, None)
    record, selector = board.read()[0], selectors.DefaultSelector()
    launchers = [Launcher(number, record) for number in range(NODES)]
    for launcher in launchers:
        selector.register(launcher.wire, selectors.EVENT_READ, launcher)

    def run_until(kind, count):
        for _ in range(240):
            lines = log.read_text().split("\n")[:-1] if log.exists() else []
            if found := [event for event in map(json.loads, lines) if event["event"] == kind][count - 1 :]:
                return found[0]
            for launcher in launchers:
                launcher.beat()
            deadline = time.monotonic() + 0.5
            while time.monotonic() < deadline:
                for key, _ in selector.select(0.05):
                    for order in key.data.wire.receive():
                        key.data.obey(order)
        pytest.fail(f"no {kind}")

    try:
        assert run_until("straggler", 1)["rank"] == SLOW
        launchers[KILLED // RANKS].has_failed = True
        incident = run_until("incident", 1)
        assert (incident["rank"], incident["host"]) == (KILLED, f"n{KILLED // RANKS}")
        assert run_until("attempt", 2)["hosts"] == [f"n{number}" for number in range(NODES)]
    finally:
        leader.finish()
        for launcher in launchers:
            launcher.wire.close()
