"""The course of one attempt, as the leader steers it: running > (dumping) > stopping > judging > over."""

from __future__ import annotations

import dataclasses
import time
from collections import deque
from collections.abc import Callable

from .._worker.wire import Message
from .announcer import Announcer
from .attempt import Attempt
from .failure import Cause, Failure
from .hangs import Stall
from .history import History
from .settings import WARNINGS, Rules
from .watch import Watch
from .world import World

_LOOK_SECONDS = 0.25
_DUMP_SECONDS = 4
_GRACE_SECONDS = 2  # for a worker whose peers have failed, and which can therefore save little
_STOP_SECONDS = 120  # beyond the grace time


class Course:
    """Once it `is_over`, it has a `cause` if it failed, and else has succeeded or `is_by_choice`."""

    def __init__(
        self, attempt: Attempt, history: History, rules: Rules, world: World, clock: Callable[[], float]
    ) -> None:
        self.attempt = attempt
        self.cause: Cause | None = None
        self.is_by_choice = False
        self.is_leader_alone = False
        self.fault_at = self.noticed_at = time.time()
        self._history, self._rules, self._world, self._clock = history, rules, world, clock
        self._announcer = Announcer(world, rules)
        self.watch = Watch(attempt, history, rules, self._announcer, clock())
        self._activities = ["working"] * len(attempt.ranks)
        self._stall: Stall | None = None
        self._told: str | None = None  # the kind of stall that has been reported and left alone
        self._warnings: deque[str] = deque(maxlen=64)
        self._slow: list[int] = []
        self._lost_leader: str | None = None
        self._told_at = dict.fromkeys(attempt.members, clock())  # each member's last status
        self._looked = self._silence = 0.0
        self._asleep = time.monotonic() - clock()
        self._enter("running")

    @property
    def is_running(self) -> bool:
        return self._phase == "running"

    @property
    def is_over(self) -> bool:
        return self._phase == "over"

    @property
    def is_open(self) -> bool:
        return self._phase in ("running", "dumping", "stopping")

    @property
    def warning(self) -> int | None:
        """The signal, if workers have ended on a warning. It is meant for the whole job."""
        return next((number for number in self.attempt.leaving.values() if number in WARNINGS), None)

    @property
    def stalled_s(self) -> float:
        """With the time in which the leader was suspended, as the whole job then is."""
        return self.watch.hangs.stalled_s + max(time.monotonic() - self._clock() - self._asleep, 0)

    @property
    def overdue(self) -> list[str]:
        """The members that do not get their workers stopped."""
        is_late = self._phase == "stopping" and self._age > self._rules.shutdown_timeout + _STOP_SECONDS
        return [name for name in self.attempt.present if name not in self.attempt.evidence] if is_late else []

    def hear(self, name: str, message: Message) -> None:
        kind, attempt = message["is"], self.attempt
        if not self.is_open or name not in attempt.members:
            return
        if kind == "leaving":
            attempt.leaving[name] = message["signal"]
        elif message.get("attempt") != attempt.number:
            return
        elif kind == "status":
            ranks, self._told_at[name] = attempt.update(name, message), self._clock()
            self.watch.note_beginning(ranks[0])
            for found in self.watch.hear(ranks):
                self._world.send([attempt.member_of(found.rank).id], {"is": "look", "rank": found.rank})
        elif kind == "look":
            self.watch.explain(message)
        elif kind == "numbers" and message["text"] not in self._warnings:  # every rank gives it
            self._warnings.append(message["text"])
            self._announcer.warning("numbers", message["text"])
        elif kind == "dumps":
            attempt.dumps[name] = message["dumps"]
        elif kind == "evidence":
            attempt.evidence[name] = message

    def lose(self, name: str, how: str, silence: float) -> bool:
        """False if the attempt does not need it."""
        attempt = self.attempt
        if not self.is_open or name not in attempt.members:
            return False
        if name in attempt.evidence or attempt.outcomes.get(name) == "succeeded":
            attempt.evidence.setdefault(name, {"workers": [], "dumps": [], "kernel": "", "faults": []})
        else:
            attempt.lost.setdefault(name, how)
            self._silence = max(self._silence, silence)
        return True

    def note_lost_leader(self, host: str) -> None:
        """For an attempt of an earlier leader, whose members have stopped by themselves."""
        self._lost_leader = host
        self._stop(0)
        self.fault_at = self.attempt.furthest.last if self.attempt.furthest.steps else self.fault_at

    def stop_by_choice(self) -> None:
        self.is_by_choice = True
        self._stop(self._rules.shutdown_timeout)

    def tick(self) -> None:
        if self._phase == "running":
            self._while_running()
        elif self._phase == "dumping":
            if self.attempt.dumps.keys() >= set(self.attempt.present) or self._age > _DUMP_SECONDS:
                self._after_dumps()
        elif self._phase == "stopping":
            self._while_stopping()

    def _enter(self, phase: str) -> None:
        self._phase, self._since = phase, self._clock()
        if phase == "over":
            self.watch.record_pace()

    @property
    def _age(self) -> float:
        return self._clock() - self._since

    def _while_running(self) -> None:
        attempt, outcomes = self.attempt, self.attempt.outcomes
        if attempt.lost or "failed" in outcomes.values():
            self._stall = self.watch.hangs.on_storage
            self._stop(self._rules.shutdown_timeout if self._is_ending() else _GRACE_SECONDS)
        elif len(outcomes) == len(attempt.members):
            self.fault_at = time.time()
            self._enter("over")
        elif self._clock() - self._looked > _LOOK_SECONDS:
            self._looked = self._clock()
            self._look()

    def _is_ending(self) -> bool:
        return bool(self.attempt.leaving) or self._history.restarts >= self._rules.max_restarts

    def _look(self) -> None:
        self._tell_stragglers()
        self._doubt_old_news()
        stall = self.watch.stall(self._clock())
        if stall is None and self._told and self.watch.hangs.has_just_moved(self._clock()):
            self._told = None
            self._announcer.change("moving", [], "the job moves again")
        if stall is None or stall.kind == self._told or (self._told, stall.kind) == ("frozen", "hang"):
            return
        self._stall, self._activities = stall, [rank.activity for rank in self.attempt.ranks]
        self.attempt.dumps = {}
        self._world.send(self.attempt.present, {"is": "dump"})
        self._enter("dumping")

    def _doubt_old_news(self) -> None:
        """A launcher may beat though its main thread is stuck. Its last word must not hide a hang."""
        old = [name for name, when in self._told_at.items() if self._clock() - when > self._rules.lost_after]
        for rank in self.attempt.ranks_of(old) if old else ():
            if self.attempt.ranks[rank].activity == "working":
                self.attempt.ranks[rank].activity = "standstill"

    def _tell_stragglers(self) -> None:
        slow = sorted({rank for rank, _ in self.watch.stragglers.named})
        if slow != self._slow:
            self._slow = slow
            self._world.send(self.attempt.present, {"is": "stragglers", "ranks": slow})

    def _after_dumps(self) -> None:
        assert self._stall is not None
        stall = dataclasses.replace(self._stall, seconds=self._stall.seconds + self._age)
        if self._rules.max_restarts and stall.kind != "storage":  # which no restart would mend
            self._stall = stall
            self._stop(_GRACE_SECONDS / 2)
            return

        def report(cause: Cause) -> None:
            self._announcer.incident(cause, self.attempt, self._history, "none", stall.seconds)

        self._world.judge(self._failure(self.attempt.snapshot(), stall), report)
        self._told, self._stall, self.attempt.dumps = stall.kind, None, {}
        self._enter("running")

    def _stop(self, grace: float) -> None:
        self.noticed_at = time.time()
        self.fault_at = self.noticed_at - max(self._stall.seconds if self._stall else 0, self._silence)
        self._silence = 0
        self._world.send(
            self.attempt.present, {"is": "stop", "grace": grace, "is_warned": bool(self.warning)}
        )
        self._enter("stopping")

    def _while_stopping(self) -> None:
        attempt = self.attempt
        if not attempt.evidence.keys() >= set(attempt.present):
            return
        if not self._world.is_confirmed(self.noticed_at) and self._age < self._rules.join_timeout:
            return  # it may be we who are cut off
        self.watch.explain(None)
        if self._silence:  # the failure was noticed first, and its cause only now
            self.noticed_at = time.time()
            self.fault_at = min(self.fault_at, self.noticed_at - self._silence)
        if self.is_by_choice and not attempt.lost:
            self._enter("over")
            return
        self.is_by_choice = False
        self._enter("judging")
        self._world.judge(self._failure(attempt, self._stall), self._on_judged)

    def _on_judged(self, cause: Cause) -> None:
        self.cause = cause
        self._enter("over")

    def _failure(self, attempt: Attempt, stall: Stall | None) -> Failure:
        number, host = self._history.incident_count + 1, self._history.leader[1]
        is_alone = self.is_leader_alone and not self._lost_leader
        return Failure(number, attempt, stall, self._activities, host, is_alone, self._lost_leader)
