"""The leader's decisions between attempts. It has no thread, socket or file of its own.

(gathering) > forming > opening > attempting > forming, or ended
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from .._worker.wire import Message
from . import membership, policy, wording
from .announcer import Announcer
from .attempt import Attempt, Member
from .causes import GAVE_UP, SILENT, Cause
from .course import Course
from .goodput import Ledger
from .history import History
from .roster import Roster, is_excluded
from .settings import Node, Rules
from .world import World


class Coordinator:
    def __init__(self, rules: Rules, own: Node, world: World, clock: Callable[[], float]) -> None:
        self._rules, self._own, self._world, self._clock = rules, own, world, clock
        self._announcer = Announcer(world, rules)
        self._roster = Roster(rules)
        self._history = History(Ledger(rules.began), leader=[own.id, own.host])
        self._course: Course | None = None
        self._hellos: list[Message] = []  # of launchers that had an earlier leader
        self._lesson: Message | None = None
        self._chosen: list[Node] = []
        self._shared_start: int | None = None
        self._own_signal = 0
        self._ending: Message = {}
        self._enter("forming")

    def greet(self, hello: Message) -> None:
        node, history = Node(**hello["node"]), self._history
        if self._phase == "ended":
            self._world.send([node.id], self._ending)
            return
        self._roster.add(node, self._clock())
        history.lost.pop(node.machine, None)
        if history.serial:
            history.launchers = len(self._roster.peers)
            self._world.send([node.id], {"is": "history", **history.as_message()})
        elif hello["history"]:
            self._hellos.append(hello)
            if self._phase != "gathering":
                self._enter("gathering")
        if self._lesson:
            self._world.send([node.id], self._lesson)

    def hear(self, name: str, message: Message) -> None:
        peer, kind = self._roster.peers.get(name), message["is"]
        if peer is None or self._phase == "ended":
            return
        peer.heard = self._clock()
        if kind == "giving_up":
            self.lose(name, GAVE_UP)
        elif kind == "leaving":
            peer.is_leaving = True
            self._own_signal = message["signal"] if name == self._own.id else self._own_signal
        elif kind == "lesson":
            self._lesson = message
            self._world.send(self._roster.peers.keys() - {one[0] for one in self._history.members}, message)
        elif kind == "store" and self._phase == "opening" and name == self._chosen[0].id:
            self._start(message)
        if self._course is not None:
            self._course.hear(name, message)

    def lose(self, name: str, how: str) -> None:
        peer = self._roster.peers.pop(name, None)
        if peer is None or self._phase == "ended":
            return
        was_needed = self._course is not None and self._course.lose(name, how, self._clock() - peer.heard)
        if not peer.is_leaving and not is_excluded(peer.node, self._history.excluded):
            self._history.lost[peer.node.machine] = peer.node.host
            if self._history.attempts and not was_needed:
                self._announcer.change(
                    "lost", [peer.node.host], f"lost {peer.node.host}, which was waiting: {how}"
                )

    def tick(self) -> None:
        # Where nothing could be restarted, a silent node's workers may still be of use.
        if self._rules.max_restarts or self._course is None or not self._course.is_running:
            for name in self._roster.silent(self._clock()) if self._phase != "ended" else ():
                self._world.drop(name)
                self.lose(name, SILENT)
        if self._own_signal and self._phase != "ended" and self._ends_with_our_node():
            self._end_on_signal()
        elif self._phase == "gathering":
            self._while_gathering()
        elif self._phase == "forming":
            self._while_forming()
        elif self._phase == "opening" and self._chosen[0].id not in self._roster.peers:
            self._enter("forming")
        elif self._course is not None:
            self._while_attempting(self._course)

    def _enter(self, phase: str) -> None:
        self._phase, self._since, self._since_unix = phase, self._clock(), time.time()
        self._enough_since: float | None = None
        self._has_told_of_waiting = False

    @property
    def _age(self) -> float:
        return self._clock() - self._since

    def _share_history(self) -> None:
        history = self._history
        history.serial, history.launchers = history.serial + 1, len(self._roster.peers)
        self._shared_start = history.ledger.start
        self._world.send(self._roster.peers, {"is": "history", **history.as_message()})

    def _while_gathering(self) -> None:
        """Carries on from an earlier leader, once its launchers have found us."""
        history = History.of(max((hello["history"] for hello in self._hellos), key=lambda one: one["serial"]))
        earlier, earlier_host = history.leader
        came = {hello["node"]["id"]: hello for hello in self._hellos if hello["node"]["id"] != earlier}
        if len(came) < history.launchers - 1 and self._age < self._rules.lost_after / 2:
            return
        self._history, history.leader = history, [self._own.id, self._own.host]
        self._roster.close()
        self._share_history()
        if not history.is_running:
            self._enter("forming")
            return
        course = self._begin([Member(*member) for member in history.members], history.attempts - 1)
        for name in course.attempt.members:
            for message in came[name]["last"] if name in came else ():
                course.hear(name, message)
            if name not in course.attempt.evidence:
                course.lose(name, "it led the job, and fell silent or died" if name == earlier else SILENT, 0)
        course.note_lost_leader(earlier_host)

    def _while_forming(self) -> None:
        chosen = self._roster.choose(self._history)
        if not chosen:
            self._enough_since = None
            self._wait_for_nodes()
        elif self._is_full_enough(chosen) and self._is_still_leader():
            self._chosen = chosen
            self._world.send([chosen[0].id], {"is": "open"})
            self._enter("opening")

    def _is_full_enough(self, chosen: Sequence[Node]) -> bool:
        """Only the first attempt waits for more than the least."""
        self._enough_since = self._clock() if self._enough_since is None else self._enough_since
        return (
            self._history.attempts > 0
            or self._roster.is_complete
            or self._clock() - self._enough_since >= self._rules.last_call
            or sum((node.order or 0) < self._rules.most for node in chosen) == self._rules.most
        )

    def _is_still_leader(self) -> bool:
        """One that is cut off must start nothing, since another may have taken its place."""
        if self._world.is_confirmed(self._since_unix):
            return True
        if self._age > self._rules.join_timeout:
            self._finish(1, "the rendezvous cannot be reached")
        elif self._age > self._rules.lost_after:
            self._tell_of_waiting("waiting for the rendezvous, without which nothing may start")
        return False

    def _wait_for_nodes(self) -> None:
        history, rules = self._history, self._rules
        has = f"has only {len(self._roster.usable(history))} of the {rules.least} launchers that it needs"
        gone = list({**history.lost, **history.excluded}.values())
        without = f", without {wording.names(gone)}" if gone else ""
        patience = wording.duration(rules.join_timeout)
        if history.attempts and self._roster.is_complete:
            self._finish(1, f"it {has}{without}", gone if rules.may_requeue else [])
        elif self._age > rules.join_timeout:
            self._finish(1, f"after {patience} it {has}{without}", gone if rules.may_requeue else [])
        elif self._age > (1 if history.attempts else rules.last_call):
            self._tell_of_waiting(f"the job {has}{without}; waiting up to {patience} for more")

    def _tell_of_waiting(self, text: str) -> None:
        if not self._has_told_of_waiting:
            self._has_told_of_waiting = True
            self._world.say(text)

    def _start(self, store: Message) -> None:
        history, chosen = self._history, self._chosen
        if not set(chosen) <= set(self._roster.usable(history)):
            self._enter("forming")
            return
        history.members = [Member(node.id, node.host, node.machine, node.workers) for node in chosen]
        attempt = self._begin(history.members, history.attempts).attempt
        history.attempts, history.is_running = history.attempts + 1, True
        self._share_history()
        common = {**store, "is": "start", "attempt": attempt.number, "restarts": history.restarts}
        for name, numbers in membership.assignments(chosen).items():
            self._world.send([name], {**common, **numbers})
        self._announcer.attempt(attempt, history, self._roster.spares(history, chosen))

    def _begin(self, members: Sequence[Member], number: int) -> Course:
        self._course = Course(Attempt(number, members), self._history, self._rules, self._world, self._clock)
        self._enter("attempting")
        return self._course

    def _while_attempting(self, course: Course) -> None:
        course.tick()
        if course.is_running:
            if self._history.ledger.start != self._shared_start:
                self._share_history()
            self._consider_change(course)
        elif course.is_over and course.warning:
            self._close_books(course, is_lost=False)
            self._finish(128 + course.warning, f"its workers ended on {wording.signal_name(course.warning)}")
        elif course.is_over:
            self._close_books(course, is_lost=course.cause is not None)
            if course.cause is not None:
                self._after_failure(course, course.cause)
            elif not course.is_by_choice:
                self._finish(0, "")
            if self._phase != "ended":
                self._share_history()
                self._enter("forming")

    def _consider_change(self, course: Course) -> None:
        """To grow, or to be rid of a straggler. Neither uses up a restart."""
        history, size = self._history, len(course.attempt.members)
        if len(self._roster.peers) <= size or not self._roster.has_spares(history):
            course.watch.is_time_for_change(False, self._clock())
            return
        slow = course.watch.slow_machines()[:1] if self._rules.replaces_stragglers else []
        replaces = bool(slow) and len(self._roster.choose(history, slow)) >= size
        chosen = self._roster.choose(history) if size < self._rules.most else []
        if not course.watch.is_time_for_change(replaces or len(chosen) > size, self._clock()):
            return
        if replaces:
            self._exclude(slow[0], course.attempt, "it has a straggler", is_reported=False)
        else:
            hosts = [node.host for node in chosen if node.id not in course.attempt.members]
            self._announcer.change("grow", hosts, f"growing by {wording.names(hosts)}")
        course.stop_by_choice()

    def _close_books(self, course: Course, *, is_lost: bool) -> None:
        ledger, attempt = self._history.ledger, course.attempt
        ledger.close(attempt.furthest, course.fault_at, is_first=attempt.number == 0, is_lost=is_lost)
        if is_lost:
            ledger.charge("detecting", course.noticed_at)
        self._history.is_running, self._course = False, None

    def _after_failure(self, course: Course, cause: Cause) -> None:
        history, attempt = self._history, course.attempt
        present = {peer.node.machine for peer in self._roster.peers.values()}
        gone = [attempt.members[name] for name in attempt.lost.keys() - attempt.leaving.keys()]
        history.lost.update({member.machine: member.host for member in gone if member.machine not in present})
        if cause.kind == "lost" and gone and list(cause.hosts) == [self._own.host]:
            history.lost = {self._own.machine: self._own.host}  # a requeue must not shun all the others
        decision = policy.decide(cause, attempt, history, self._rules, self._can_do_without)
        response = "stop" if decision.stop else "exclude" if decision.excluded else "restart"
        self._announcer.incident(cause, attempt, history, response, course.noticed_at - course.fault_at)
        for machine in decision.excluded:
            reason = cause.summary if cause.hardware else "a worker there cannot be killed"
            self._exclude(machine, attempt, reason, is_reported=True)
        if decision.remark:
            self._announcer.warning("no-spare", decision.remark)
        if decision.stop:
            self._finish(cause.status, decision.stop)
        else:
            history.restarts += 1

    def _can_do_without(self, machines: Sequence[str]) -> bool:
        return self._rules.may_requeue or bool(self._roster.choose(self._history, machines))

    def _exclude(self, machine: str, attempt: Attempt, reason: str, *, is_reported: bool) -> None:
        host = next(member.host for member in attempt.members.values() if member.machine == machine)
        self._history.excluded[machine] = host
        self._announcer.change("exclude", [host], f"{host} is excluded from this job")
        if is_reported:
            self._world.send(
                self._roster.on(machine)[:1] or [self._own.id], {"is": "report", "host": host, "text": reason}
            )

    def _ends_with_our_node(self) -> bool:
        """Once our own workers have gone, if nobody could or would carry on."""
        course, peers = self._course, self._roster.peers.values()
        if course and self._own.id in course.attempt.members and self._own.id not in course.attempt.evidence:
            return False
        return not self._rules.outlives_leader or all(peer.is_leaving for peer in peers)

    def _end_on_signal(self) -> None:
        if self._course is not None:
            self._course.fault_at = time.time()
            self._close_books(self._course, is_lost=False)
        self._finish(128 + self._own_signal, f"{self._own.host} got {wording.signal_name(self._own_signal)}")

    def _finish(self, status: int, reason: str, requeue_without: Sequence[str] = ()) -> None:
        self._history.ledger.charge("finishing", time.time())
        self._announcer.end(self._history, status, reason)
        self._ending = {"is": "end", "status": status, "requeue_without": list(requeue_without)}
        self._world.send(self._roster.peers, self._ending)
        self._world.end(status)
        self._course = None
        self._enter("ended")
