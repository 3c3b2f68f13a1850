"""The leader's decisions, from one attempt to the next. It has no thread, socket or file of its own.

It is in one stage at a time: Forming, the Course of an attempt, and so on until the job ends. A leader that
takes another's place gathers its launchers first.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from .._worker.wire import Message
from . import membership, policy, wording
from .announcer import Announcer
from .attempt import Attempt, Member
from .course import Course
from .failure import DIED, GAVE_UP, SILENT, Cause
from .forming import Forming
from .goodput import Ledger
from .history import History
from .roster import Roster, is_excluded
from .settings import Node, Rules
from .world import World

_CONFIRM_SECONDS = 3
_SAVES_SHARED = 8


class _Gathering:
    def __init__(self, now: float) -> None:
        self.since = now
        self.hellos: dict[str, Message] = {}
        self.overdue: list[str] = []


class Coordinator:
    def __init__(self, rules: Rules, own: Node, world: World, clock: Callable[[], float]) -> None:
        self._rules, self._own, self._world, self._clock = rules, own, world, clock
        self._announcer = Announcer(world, rules)
        self._roster = Roster(rules)
        self._history = History(Ledger(rules.began), leader=[own.id, own.host])
        self._newcomers: list[str] = []  # that have yet to be told the history
        self._lesson: Message | None = None
        self._shared_start: int | None = None
        self._shared_saves = self._history.ledger.saves
        self._own_signal = 0
        self._ending: Message = {}
        self._stage: _Gathering | Forming | Course | None = self._forming()

    def greet(self, hello: Message) -> None:
        node = Node(**hello["node"])
        if self._stage is None:
            self._world.send([node.id], self._ending)
            return
        self._roster.add(node, self._clock())
        self._history.lost.pop(node.machine, None)
        if self._history.serial:
            self._newcomers.append(node.id)
        elif hello["history"]:
            if not isinstance(self._stage, _Gathering):
                self._stage = _Gathering(self._clock())
            self._stage.hellos[node.id] = hello
        if self._lesson:
            self._world.send([node.id], self._lesson)

    def hear(self, name: str, message: Message) -> None:
        peer, kind, stage = self._roster.peers.get(name), message["is"], self._stage
        if peer is None or stage is None:
            return
        peer.heard = self._clock()
        if kind == "giving_up":
            self.lose(name, GAVE_UP)
        elif kind == "leaving":
            peer.is_leaving = True
            self._own_signal = message["signal"] if name == self._own.id else self._own_signal
        elif kind == "lesson":
            self._lesson = message
            self._world.send(self._roster.peers.keys() - {one.id for one in self._history.members}, message)
        elif kind == "store" and isinstance(stage, Forming) and peer.node in stage.chosen[:1]:
            self._start(stage.chosen, message)
        if isinstance(stage, Course):
            stage.hear(name, message)

    def lose(self, name: str, how: str) -> None:
        stage, peer = self._stage, self._roster.remove(name, self._clock(), may_return=how != DIED)
        if peer is None or stage is None:
            return
        if isinstance(stage, Forming) and peer.node in stage.chosen:
            self._stage = self._forming()
        was_needed = isinstance(stage, Course) and stage.lose(name, how, self._clock() - peer.heard)
        if not peer.is_leaving and not is_excluded(peer.node, self._history.excluded):
            host = self._history.lost[peer.node.machine] = peer.node.host
            if self._history.attempts and not was_needed:
                self._announcer.change("lost", [host], f"lost {host}, which was waiting: {how}")

    def tick(self) -> None:
        self._look_after_roster()
        stage = self._stage
        if stage is not None and self._own_signal and self._ends_with_our_node():
            self._end_on_signal()
        elif isinstance(stage, _Gathering):
            self._while_gathering(stage)
        elif isinstance(stage, Forming):
            stage.tick()
            if stage.refusal:
                self._finish(1, stage.refusal, stage.missing if self._rules.may_requeue else [])
        elif isinstance(stage, Course):
            self._while_attempting(stage)

    def _forming(self) -> Forming:
        return Forming(self._roster, self._history, self._rules, self._world, self._clock)

    def _look_after_roster(self) -> None:
        if (stage := self._stage) is None:
            return
        lost = dict.fromkeys(stage.overdue, "its launcher does not obey")
        # Where nothing could be restarted, a silent node's workers may still be of use.
        if self._rules.max_restarts or not (isinstance(stage, Course) and stage.is_running):
            lost.update(dict.fromkeys(self._roster.silent(self._clock()), SILENT))
        for name, how in lost.items():
            self._world.drop(name)
            self.lose(name, how)
        if self._newcomers:
            self._history.launchers = len(self._roster.peers)
            self._world.send(self._newcomers, {"is": "history", **self._history.as_message()})
            self._newcomers = []

    def _share_history(self) -> None:
        history = self._history
        history.serial, history.launchers = history.serial + 1, len(self._roster.peers)
        self._shared_start = history.ledger.start
        self._world.send(self._roster.peers, {"is": "history", **history.as_message()})

    def _while_gathering(self, gathering: _Gathering) -> None:
        newest = max((hello["history"] for hello in gathering.hellos.values()), key=lambda one: one["serial"])
        earlier, earlier_host = newest["leader"]
        came = {name: hello["last"] for name, hello in gathering.hellos.items() if name != earlier}
        if (
            len(came) < newest["launchers"] - 1
            and self._clock() - gathering.since < self._rules.lost_after / 2
        ):
            return
        history = self._history = History.of({**newest, "leader": [self._own.id, self._own.host]})
        self._roster.close()
        self._share_history()
        if not history.is_running:
            self._stage = self._forming()
            return
        course = self._begin(history.attempts - 1)
        for name in course.attempt.members:
            for message in came.get(name, ()):
                course.hear(name, message)
            if name not in course.attempt.evidence:
                course.lose(name, "it led the job, and fell silent or died" if name == earlier else SILENT, 0)
        course.note_lost_leader(earlier_host)

    def _start(self, chosen: Sequence[Node], store: Message) -> None:
        history = self._history
        if not set(chosen) <= set(self._roster.usable(history)):
            self._stage = self._forming()
            return
        history.members = [Member(node.id, node.host, node.machine, node.workers) for node in chosen]
        attempt = self._begin(history.attempts).attempt
        history.attempts, history.is_running = history.attempts + 1, True
        self._share_history()
        common = {**store, "is": "start", "attempt": attempt.number, "restarts": history.restarts}
        for name, numbers in membership.assignments(chosen).items():
            self._world.send([name], {**common, **numbers})
        self._announcer.attempt(attempt, history, self._roster.spares(history, chosen))

    def _begin(self, number: int) -> Course:
        attempt = Attempt(number, self._history.members)
        self._stage = Course(attempt, self._history, self._rules, self._world, self._clock)
        return self._stage

    def _while_attempting(self, course: Course) -> None:
        course.is_leader_alone = all(peer.node.host == self._own.host for peer in self._roster.peers.values())
        course.tick()
        if course.is_over:
            self._after(course)
        elif course.is_running and self._may_have_a_rival():
            self._world.say(
                "the job stops until it reaches the rendezvous, where its spares may start another"
            )
            course.stop_by_choice()
        elif course.is_running:
            if self._history.ledger.start != self._shared_start:
                self._share_history()
            if (saves := self._history.ledger.saves) is not self._shared_saves:
                self._shared_saves = saves
                self._world.send(self._roster.peers, {"is": "saves", "saves": saves[-_SAVES_SHARED:]})
            self._consider_change(course)

    def _may_have_a_rival(self) -> bool:
        """Enough launchers for a job have gone, and they may reach the rendezvous where we do not."""
        away = self._roster.away
        if away and self._world.is_confirmed(away[-1]):
            away.clear()
        return len(away) >= self._rules.least and time.time() - away[-1] > _CONFIRM_SECONDS

    def _consider_change(self, course: Course) -> None:
        """To grow, or to be rid of a straggler. Neither uses up a restart."""
        history, attempt, size = self._history, course.attempt, len(course.attempt.members)
        has_spares = len(self._roster.peers) > size
        ranks = course.watch.slow_ranks()[:1] if has_spares and self._rules.replaces_stragglers else []
        slow = [attempt.member_of(rank).machine for rank in ranks]
        replaces = bool(slow) and len(self._roster.choose(history, slow)) >= size
        chosen = self._roster.choose(history) if has_spares and size < self._rules.most else []
        if not course.watch.is_time_for_change(replaces or len(chosen) > size, self._clock()):
            return
        if replaces:
            history.replaced += attempt.ranks_of(self._roster.on(slow[0]))
            self._exclude(slow[0], attempt)
        else:
            hosts = [node.host for node in chosen if node.id not in attempt.members]
            self._announcer.change("grow", hosts, f"growing by {wording.names(hosts)}")
        course.stop_by_choice()

    def _after(self, course: Course) -> None:
        self._close_books(course, is_lost=not course.warning and (bool(course.cause) or course.is_by_choice))
        if course.warning:
            self._finish(128 + course.warning, f"its workers ended on {wording.signal_name(course.warning)}")
        elif course.cause is not None:
            self._after_failure(course, course.cause)
        elif not course.is_by_choice:
            self._finish(0, "")
        if self._stage is not None:
            self._share_history()
            self._stage = self._forming()

    def _close_books(self, course: Course, *, is_lost: bool) -> None:
        ledger, attempt = self._history.ledger, course.attempt
        is_first = attempt.number == 0
        ledger.close(attempt.furthest, course.fault_at, course.stalled_s, is_first=is_first, is_lost=is_lost)
        if is_lost:
            ledger.charge("detecting", course.noticed_at)
        self._history.is_running = False

    def _after_failure(self, course: Course, cause: Cause) -> None:
        history, attempt = self._history, course.attempt
        present = {peer.node.machine for peer in self._roster.peers.values()}
        gone = [attempt.members[name] for name in attempt.lost.keys() - attempt.leaving.keys()]
        history.lost.update({member.machine: member.host for member in gone if member.machine not in present})
        if cause.kind == "lost" and gone and list(cause.hosts) == [self._own.host]:
            history.lost = {self._own.machine: self._own.host}  # a requeue must not shun all the others
        decision = policy.respond(cause, attempt, history, self._rules, self._can_do_without)
        response = "stop" if decision.stop else "exclude" if decision.excluded else "restart"
        self._announcer.incident(cause, attempt, history, response, course.noticed_at - course.fault_at)
        for machine in decision.excluded:
            text = cause.summary if cause.hardware else "a worker there cannot be killed"
            report = {"is": "report", "host": self._exclude(machine, attempt), "text": text}
            self._world.send(self._roster.on(machine)[:1] or [self._own.id], report)
        if decision.remark:
            self._announcer.warning("no-spare", decision.remark)
        if decision.stop:
            self._finish(cause.status, decision.stop)
        else:
            history.restarts += 1

    def _can_do_without(self, machines: Sequence[str]) -> bool:
        return self._rules.may_requeue or bool(self._roster.choose(self._history, machines))

    def _exclude(self, machine: str, attempt: Attempt) -> str:
        """Returns its host."""
        host = next(member.host for member in attempt.members.values() if member.machine == machine)
        self._history.excluded[machine] = host
        self._announcer.change("exclude", [host], f"{host} is excluded from this job")
        return host

    def _ends_with_our_node(self) -> bool:
        """Once our own workers have gone, if nobody could or would carry on."""
        stage, peers = self._stage, self._roster.peers.values()
        if (
            isinstance(stage, Course)
            and self._own.id in stage.attempt.members.keys() - stage.attempt.evidence
        ):
            return False
        return not self._rules.outlives_leader or all(peer.is_leaving for peer in peers)

    def _end_on_signal(self) -> None:
        if isinstance(self._stage, Course):
            self._stage.fault_at = time.time()
            self._close_books(self._stage, is_lost=False)
        self._finish(128 + self._own_signal, f"{self._own.host} got {wording.signal_name(self._own_signal)}")

    def _finish(self, status: int, reason: str, requeue_without: Sequence[str] = ()) -> None:
        self._history.ledger.charge("finishing", time.time())
        self._announcer.end(self._history, status, reason)
        self._ending = {"is": "end", "status": status, "requeue_without": list(requeue_without)}
        self._ending["last_words"] = f"in short: {'; '.join([*self._history.incidents[-1:], reason])}"
        self._world.send(self._roster.peers, self._ending)
        self._world.end(status)
        self._stage = None
