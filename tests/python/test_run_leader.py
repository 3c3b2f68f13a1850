"""The leader's decisions, with made-up launchers and a clock that the test moves."""

import dataclasses
import json
import random

import pytest
from backstay._run import membership
from backstay._run.causes import cause_of
from backstay._run.coordinator import Coordinator
from backstay._run.failure import DIED
from backstay._run.settings import Node, Rules


class Cluster:
    """The World of a Coordinator. Its launchers obey at once, unless they are `silent`."""

    def __init__(self, hosts, **rules):
        self.rules = Rules(**{"job": "j", "least": 2, "most": 2, "max_restarts": 10, **rules})
        self.now, self.is_leader, self.diagnosis = 0.0, True, None
        self.events, self.orders, self.launchers, self.silent = [], [], {}, set()
        self.coordinator = Coordinator(self.rules, Node(hosts[0], hosts[0], hosts[0]), self, lambda: self.now)
        for order, host in enumerate(hosts):
            self.join(host, order=order)
        self.wait(1)

    def join(self, host, **details):
        self.launchers[host] = {"start": None}
        node = dataclasses.asdict(Node(host, host, host, **details))
        self.coordinator.greet({"node": node, "history": None, "last": []})

    def wait(self, seconds):
        for _ in range(int(seconds * 10)):
            self.now += 0.1
            for host in self.launchers.keys() - self.silent:
                self.coordinator.hear(host, {"is": "beat"})
            self.coordinator.tick()
            while self.orders:
                self._obey(*self.orders.pop(0))

    def tell(self, host, outcome=None, **rank):
        start = self.launchers[host]["start"]
        status = {"ranks": [{"rank": start["rank"], **rank}], "outcome": outcome}
        self.coordinator.hear(host, {"is": "status", "attempt": start["attempt"], **status})

    def train(self, steps, beginning=None, saves=()):
        for host in self.members:
            self.tell(host, steps=steps, first=steps, beginning=beginning or {}, saves=saves)
        self.wait(0.5)

    def fail(self, host, status=-9, error=None, numbers=None, **rank):
        error = error and {"type": error.partition(":")[0], "text": error, "place": "t.py:9 in f", "time": 1}
        self.launchers[host]["end"] = {
            "status": status,
            "was_stopped": False,
            "error": error,
            "numbers": numbers,
        }
        self.tell(host, "failed", **rank)

    def fail_after(self, steps, beginning=None, **how):
        self.train(steps, beginning)
        self.fail(self.members[0], steps=steps, **how)
        self.wait(1)

    @property
    def members(self):
        return self.of("attempt")[-1]["hosts"]

    def of(self, kind):
        return [event for event in self.events if event["event"] == kind]

    def _obey(self, host, order):
        own = self.launchers[host]
        own[order["is"]] = order
        if order["is"] == "open":
            self.coordinator.hear(host, {"is": "store"})
        elif order["is"] == "stop":
            worker = {
                "rank": own["start"]["rank"],
                "status": -15,
                "was_stopped": True,
                "ended_at": 2,
                "errors": "",
            }
            worker = {**worker, "error": None, "numbers": None, "is_unkillable": False, **own.pop("end", {})}
            evidence = {"workers": [worker], "dumps": [], "kernel": "", "faults": own.get("faults", [])}
            self.coordinator.hear(host, {"is": "evidence", "attempt": own["start"]["attempt"], **evidence})

    def send(self, names, message):
        self.orders += [(name, json.loads(json.dumps(message))) for name in names if name not in self.silent]

    def drop(self, name):
        del self.launchers[name]

    def say(self, text):
        pass

    def record(self, event, **details):
        self.events.append({"event": event, **details})

    def events_file(self):
        return ""

    def judge(self, failure, then):
        then(cause_of(failure, self.diagnosis))

    def is_confirmed(self, since):
        return self.is_leader

    def end(self, status):
        pass


def test_the_rank_that_died_is_named_though_its_victim_was_heard_first():
    cluster = Cluster("ab")
    cluster.fail("a", 1, "RuntimeError: [/gloo/pair.cc:1] Connection closed by peer")
    cluster.fail("b", -9)
    cluster.wait(1)
    assert [(one["kind"], one["rank"]) for one in cluster.of("incident")] == [("crash", 1)]


def test_a_scripts_own_timeout_makes_it_no_victim():
    cluster = Cluster("ab")
    cluster.fail("b", 1, "TimeoutError: the download timed out")
    cluster.wait(1)
    assert [(one["kind"], one["rank"]) for one in cluster.of("incident")] == [("error", 1)]


def test_a_silent_node_is_the_cause_of_an_error_that_came_before_it_was_missed():
    cluster = Cluster("abc")
    cluster.silent.add("b")
    cluster.fail("a", 1, "DistBackendError: NCCL error")
    cluster.wait(7)
    assert cluster.of("incident") == []
    cluster.wait(2)
    (incident,) = cluster.of("incident")
    assert (incident["kind"], incident["host"], cluster.members) == ("lost", "b", ["a", "c"])
    assert incident["detect_s"] == pytest.approx(8, abs=0.5)


def test_a_leader_that_the_rendezvous_does_not_confirm_decides_nothing():
    cluster = Cluster("ab", least=1)
    cluster.is_leader, cluster.silent = False, {"b"}
    cluster.wait(60)
    assert (len(cluster.of("attempt")), cluster.of("incident")) == (1, [])


def test_with_no_restarts_a_silent_node_is_not_given_up():
    cluster = Cluster("ab", max_restarts=0)
    cluster.silent.add("b")
    cluster.wait(60)
    assert cluster.of("end") == []


@pytest.mark.parametrize(
    ("attempts", "made"),
    [
        ([(5, None)] * 5, 2),  # at the same step
        ([(0, None)] * 5, 3),  # before any
        ([(5, None), (6, None), (7, None), (8, None)], 3),  # with nothing saved
        ([(5, {"checkpoint": 4 * n}) for n in range(5)], 6),  # further on each time
    ],
)
def test_an_error_at_one_place_ends_the_job_unless_the_job_gains(attempts, made):
    cluster = Cluster("ab")
    for steps, beginning in attempts:
        if not cluster.of("end"):
            cluster.fail_after(steps, beginning, status=1, error="KeyError: 'x'")
    assert len(cluster.of("attempt")) == made


def test_kills_use_up_the_restarts():
    cluster = Cluster("ab", max_restarts=4)
    while not cluster.of("end"):
        cluster.fail_after(5)
    assert (len(cluster.of("attempt")), cluster.of("end")[0]["status"]) == (5, 137)


@pytest.mark.parametrize(
    ("beginning", "step", "is_warned"),
    [
        ({"checkpoint": 7}, 8, False),  # the script counts from 0
        ({"optimizer": 8, "has_loaded": True}, 8, False),
        ({"has_loaded": True, "weights": 2}, 8, False),  # by what it last saved
        ({"has_loaded": True, "weights": 1}, 0, True),  # the weights that it began with
        ({"weights": 3}, 0, True),
    ],
)
def test_a_restart_is_placed_by_what_it_loaded(beginning, step, is_warned):
    cluster = Cluster("ab")
    cluster.train(10, {"has_loaded": True, "weights": 1}, saves=[[7, 8]])
    cluster.fail("a", steps=10)
    cluster.wait(1)
    cluster.train(1, beginning)
    assert (cluster.of("training")[-1]["step"], cluster.of("training")[-1]["steps_lost"]) == (step, 10 - step)
    assert bool(cluster.of("warning")) == is_warned


def test_a_node_that_is_broken_now_is_excluded_reported_and_left_out_of_a_requeue():
    cluster = Cluster("ab", launchers=2, may_requeue=True)
    cluster.launchers["b"]["faults"] = [{"name": "gpu.bus", "detail": "GPU 3 is lost", "injected": False}]
    cluster.fail("b", -6)
    cluster.wait(1)
    assert "GPU 3 is lost" in cluster.launchers["b"]["report"]["text"]
    assert cluster.launchers["a"]["end"]["requeue_without"] == ["b"]


def test_a_scheduler_that_puts_a_new_launcher_on_an_excluded_host_gains_nothing():
    cluster = Cluster("ab")
    cluster.diagnosis = {"category": "gpu-memory", "hardware": True, "host": "b", "rank": 1, "summary": ""}
    cluster.diagnosis.update(action="", injected=False)
    cluster.fail("b", -6)
    cluster.wait(1)
    cluster.coordinator.lose("b", DIED)
    cluster.launchers["again"] = {}
    cluster.coordinator.greet(
        {"node": dataclasses.asdict(Node("again", "b", "again", True)), "history": None}
    )
    cluster.wait(5)
    assert len(cluster.of("attempt")) == 1
    cluster.join("c")
    cluster.wait(1)
    assert cluster.members == ["a", "c"]


def test_a_node_with_wrong_numbers_and_no_replacement_gets_one_more_try():
    cluster = Cluster("ab", launchers=2)
    for step in (5, 9):
        cluster.fail(
            "b", 1, "WrongNumbers: x", {"ranks": [1], "verdict": "device", "text": "x", "step": step}
        )
        cluster.wait(1)
    assert [one["response"] for one in cluster.of("incident")] == ["restart", "exclude"]
    assert cluster.of("end")[0]["status"] == 1


def test_growing_waits_for_the_next_checkpoint():
    cluster = Cluster("ab", most=3, last_call=0)
    cluster.train(12, saves=[[10, 10]])
    cluster.join("c")
    cluster.wait(30)
    cluster.train(20, saves=[[10, 10], [20, 20]])
    assert cluster.members == ["a", "b"]
    cluster.train(21, saves=[[10, 10], [20, 20]])
    assert (cluster.members, cluster.of("attempt")[-1]["restarts"]) == (["a", "b", "c"], 0)


def test_whatever_nodes_come_and_go_the_survivors_keep_their_order_and_ranks_are_whole():
    chance = random.Random(3)
    for _ in range(500):
        slots, multiple = chance.choice([1, 2]), chance.choice([1, 2])
        rules = Rules("j", 2 * slots, 6 * slots, 0, multiple)
        last = chance.sample("abcdefghij", chance.randrange(7))
        nodes = [
            Node(f"{m}{s}", m, m, False, 2, slot=s, slots=slots) for m in "abcdefghij" for s in range(slots)
        ]
        nodes = chance.sample(nodes, chance.randrange(len(nodes) + 1))
        whole = {m for m in "abcdefghij" if sum(node.machine == m for node in nodes) == slots}
        chosen = membership.choose(nodes, last, rules)
        machines = [node.machine for node in chosen[::slots]]
        count = min(len(whole), 6) // multiple * multiple
        assert len(machines) == (count if count >= 2 else 0)
        assert set(machines) <= whole
        if len(machines) >= len(last):
            assert all(machines[place] == name for place, name in enumerate(last) if name in whole)
        assert [one["rank"] for one in membership.assignments(chosen).values()] == list(
            range(0, 2 * len(chosen), 2)
        )


def test_a_node_that_falls_silent_has_time_to_return_before_the_job_is_requeued():
    cluster = Cluster("ab", launchers=2, may_requeue=True)
    cluster.silent.add("b")
    cluster.wait(20)
    cluster.silent.clear()
    cluster.join("b")
    cluster.wait(1)
    assert (len(cluster.of("attempt")), cluster.of("end")) == (2, [])
    cluster.silent.add("b")
    cluster.wait(45)
    assert cluster.launchers["a"]["end"]["requeue_without"] == ["b"]


@pytest.mark.parametrize(("hosts", "blamed"), [("abc", ["a"]), ("abcd", ["b", "c"])])
def test_the_leader_blames_itself_only_if_it_hears_nobody(hosts, blamed):
    cluster = Cluster(hosts, least=3, most=3)
    cluster.silent = {"b", "c"}
    cluster.wait(10)
    assert cluster.of("incident")[0]["hosts"] == blamed


@pytest.mark.parametrize(
    ("silent", "is_confirmed", "is_stopped"), [("cd", False, True), ("c", False, False), ("cd", True, False)]
)
def test_a_job_stops_if_its_spares_could_start_another(monkeypatch, silent, is_confirmed, is_stopped):
    cluster = Cluster("abcd")
    monkeypatch.setattr("time.time", lambda: 2e9 + cluster.now)
    cluster.silent, cluster.is_leader = set(silent), is_confirmed
    cluster.wait(13)
    assert ("stop" in cluster.launchers["a"]) == is_stopped


def test_a_launcher_that_beats_but_does_not_obey_is_given_up(monkeypatch):
    cluster = Cluster("abc")
    obey = cluster._obey
    monkeypatch.setattr(cluster, "_obey", lambda host, order: host == "b" or obey(host, order))
    cluster.fail("a")
    cluster.wait(160)
    assert cluster.members == ["a", "c"]


def test_errors_at_the_start_are_forgotten_once_the_job_has_trained():
    cluster = Cluster("ab")
    for number in range(4):
        cluster.fail_after(0, status=1, error="OSError: HTTP 503")
        cluster.fail_after(5, {"checkpoint": 5 * number})
    assert cluster.of("end") == []


def test_a_check_that_fails_on_every_node_excludes_none():
    cluster = Cluster("ab")
    for launcher in cluster.launchers.values():
        launcher["faults"] = [{"name": "ib.ports", "detail": "a port is down", "injected": False}]
    cluster.fail("b", -11)
    cluster.wait(1)
    assert cluster.of("incident")[0]["response"] == "restart"


def test_an_error_that_our_own_signal_brought_on_is_no_cause():
    cluster = Cluster("ab")
    error = {"type": "RuntimeError", "text": "DataLoader worker is killed by signal: Terminated", "time": 0}
    cluster.launchers["a"]["end"] = {"status": 1, "error": {**error, "place": "", "is_late": True}}
    cluster.fail("b", 1, "RuntimeError: DataLoader timed out after 5 seconds")
    cluster.wait(1)
    assert cluster.of("incident")[0]["ranks"] == [1]


def test_a_rank_that_lingers_after_its_loader_was_killed_is_the_cause():
    cluster = Cluster("ab")
    error = {"type": "RuntimeError", "text": "DataLoader worker exited unexpectedly", "time": 0, "place": ""}
    cluster.launchers["b"]["end"] = {"error": {**error, "is_late": False}}
    cluster.tell("b", "failed")
    cluster.wait(1)
    assert cluster.of("incident")[0]["ranks"] == [1]


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (2, "t.py: error: unrecognized arguments: --bad"),
        (-6, "what(): [/gloo/pair.cc:4] Is there a collective mismatch?"),
    ],
)
def test_a_rank_that_ends_without_an_exception_is_quoted(status, said):
    cluster = Cluster("ab")
    cluster.fail("a", 1, "RuntimeError: [/gloo/pair.cc:1] Connection closed by peer")
    cluster.fail("b", status)
    cluster.launchers["b"]["end"]["errors"] = f"2026-01-01T00:00:00Z step 5\n2026-01-01T00:00:01Z {said}\n"
    cluster.wait(1)
    assert cluster.of("incident")[0]["summary"].endswith(f'saying "{said}"')
    assert cluster.of("incident")[0]["ranks"] == [1]
