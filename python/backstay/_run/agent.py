"""A launcher's main thread: it follows the leader's orders, and tells it how this node's workers fare."""

from __future__ import annotations

import dataclasses
import queue
import signal
import time
from collections import deque
from typing import Any

from .._worker.wire import Message
from . import hardware, slurm, wording
from .background import Background, Voice
from .exits import exit_status
from .first_node import MissingLeader
from .journal import Journal
from .link import BEAT_SECONDS, Link
from .orphans import Reaper
from .roster import is_excluded
from .settings import WARNINGS, Node, Rules
from .workshop import Workshop

_POLL_SECONDS = 0.05
_REQUEUE_SECONDS = 20
_RETURN_SECONDS = 60  # for a leader that is known to have died, where nothing starts it again by itself


class Agent:
    def __init__(
        self,
        options: Any,
        rules: Rules,
        node: Node,
        shop: Workshop,
        link: Link,
        voice: Voice,
        journal: Journal,
    ) -> None:
        self.signals: deque[int] = deque()  # the handlers put them here
        self._options, self._rules, self._node = options, rules, node
        self._shop, self._link, self._voice = shop, link, voice
        self._journal = journal
        self._errands = Background("errands")
        self._reaper = Reaper()
        self._history: Message | None = None
        self.last_words = ""  # why the job has ended
        self._address = ""
        self._told = 0.0
        self._warned_by: int | None = None
        self._is_leaving = self._was_dropped = False
        self._missing: MissingLeader | None = None
        self._status: int | None = None

    def run(self) -> int:
        while self._status is None:
            self._obey(_POLL_SECONDS)
            while self.signals and self._status is None:
                self._on_signal(self.signals.popleft())
            if self._shop.is_running and self._status is None:
                self._watch()
            self._reaper.look()
            if lesson := self._shop.tend_warmth():
                self._link.send({"is": "lesson", **lesson})
            if self._missing is not None and self._missing.is_time_to_ask():
                self._ask_slurm(self._missing)
        # Workers that end on a warning are on their way out already.
        number = 0 if self._status - 128 in WARNINGS else signal.SIGTERM
        self._shop.stop(number, self._rules.shutdown_timeout, gathers=False)
        self._errands.finish(30)
        return self._status

    def _obey(self, seconds: float) -> None:
        try:
            order = self._link.inbox.get(timeout=seconds)
        except queue.Empty:
            return
        getattr(self, f"_on_{order['is']}")(order)

    def _send(self, kind: str, **details: Any) -> None:
        self._link.send({"is": kind, "attempt": self._shop.attempt, **details})

    def _watch(self) -> None:
        shop = self._shop
        outcome = shop.poll()
        self._link.holds_on = not self._rules.max_restarts and outcome is None
        for text in shop.new_warnings():
            self._send("numbers", text=text)
        if self._warned_by and shop.has_ended_on(self._warned_by):
            self._leave(self._warned_by, passes_on=False)
        elif outcome != shop.told_outcome or time.monotonic() - self._told > BEAT_SECONDS:
            self._told = time.monotonic()
            self._send("status", **shop.status())

    def _on_signal(self, number: int) -> None:
        if number in WARNINGS and self._shop.is_running:
            self._warned_by = number
            self._shop.signal(number)
        elif number not in WARNINGS:
            self._leave(number, passes_on=True)

    def _leave(self, number: int, *, passes_on: bool) -> None:
        shop, was_running = self._shop, self._shop.is_running
        self._is_leaving = True
        self._link.send({"is": "leaving", "signal": number})
        if passes_on:
            self._voice.say(
                f"Received {number} death signal ({wording.signal_name(number)}), shutting down workers"
            )
        shop.stop(number if passes_on else 0, self._rules.shutdown_timeout, gathers=False)
        statuses = [worker["status"] for worker in shop.evidence["workers"]] if was_running else [-number]
        if was_running:  # workers that end well on a signal have not finished the job
            self._send("status", **{**shop.status(), "outcome": "failed"})
            self._send("evidence", **shop.evidence)
        deadline = time.monotonic() + 1
        while self._is_leader and self._status is None and time.monotonic() < deadline:
            self._obey(_POLL_SECONDS)  # so that the summary is printed
        # Never 0, which a scheduler or a job script would take for a finished job.
        self._status = next((exit_status(status) for status in statuses if status), 128 + number)

    @property
    def _is_leader(self) -> bool:
        return self._history is not None and self._history["leader"][0] == self._node.id

    def _on_linked(self, order: Message) -> None:
        self._address, self._link.patience = order["address"], self._rules.join_timeout
        self._missing, self._was_dropped = None, False
        shop, last = self._shop, []
        if shop.attempt is not None:
            last = [{"is": "status", **shop.status()}, {"is": "evidence", **shop.evidence}]
        last = [{**message, "attempt": shop.attempt} for message in last]
        self._link.send(
            {"is": "hello", "node": dataclasses.asdict(self._node), "history": self._history, "last": last}
        )

    def _on_dropped(self, _: Message) -> None:
        """The job goes on without us. If the leader has gone later, it may well have finished."""
        self._was_dropped = True

    def _on_unlinked(self, order: Message) -> None:
        shop, host = self._shop, order.get("store_host")
        if host and self._rules.may_requeue and self._history is not None and not self._was_dropped:
            self._missing = MissingLeader(host, self._node, self._history)
        if shop.is_running:
            shop.poll()
            if shop.outcome is None:
                self._voice.say(f"{self._node.host} has lost touch with the leader, and stops its workers")
            shop.stop(signal.SIGTERM, 1 if self._rules.max_restarts else self._rules.shutdown_timeout)
        if self._rules.max_restarts or shop.attempt is None:
            self._link.may_connect.set()
        else:
            self._on_unreachable(
                {"text": "the leader has gone, and no restart is allowed without --max-restarts"}
            )

    def _on_leader_died(self, order: Message) -> None:
        """It hosted the rendezvous, so nobody can take its place."""
        if (missing := self._missing) is not None:
            if missing.delay is not None and not self._is_ended_within(missing.delay + 1):
                missing.announce(self._rules, self._journal.record, self._voice.say)
                self._requeue(missing.unwanted, is_ours=True)
            else:
                self._requeue(missing.unwanted, is_ours=False)
            self._status = 1
        elif not self._shop.is_in_pod:
            self._link.patience = min(self._link.patience, _RETURN_SECONDS)

    def _ask_slurm(self, missing: MissingLeader) -> None:
        def ask() -> None:
            if missing.is_confirmed() and missing is self._missing:
                self._link.inbox.put({"is": "leader_died", "host": missing.host})

        self._errands.do(ask)

    def _on_unreachable(self, order: Message) -> None:
        has_succeeded = self._shop.attempt is not None and self._shop.outcome == "succeeded"
        if not has_succeeded:
            self._voice.say(f"the job ends on {self._node.host}: {order['text']}")
        self._status = 0 if has_succeeded else 1

    def _on_history(self, order: Message) -> None:
        self._history = {key: value for key, value in order.items() if key != "is"}
        self._link.is_member = any(member[0] == self._node.id for member in order["members"])
        is_out = is_excluded(self._node, order["excluded"]) and not self._shop.is_running
        if is_out and self._shop.is_in_pod and self._shop.attempt is None:
            # If it ended too, its replacements would land here until the Job had used up its retries.
            self._voice.say(
                f"{self._node.host} is excluded, so this pod waits; cordon the node and delete it"
            )
        elif is_out and self._shop.is_in_pod and not self._is_leader:
            self._voice.say(f"{self._node.host} is excluded, so this pod ends and can be replaced")
            self._status = 1

    def _on_saves(self, order: Message) -> None:
        if self._history is not None:
            self._history["ledger"]["saves"] = order["saves"]

    def _on_open(self, _: Message) -> None:
        self._link.send({"is": "store", **self._shop.open_store(self._address)})

    def _on_start(self, order: Message) -> None:
        if not self._is_leaving:
            self._warned_by = None
            self._shop.start(order)

    def _on_dump(self, _: Message) -> None:
        self._send("dumps", dumps=self._shop.dump())

    def _on_stop(self, order: Message) -> None:
        if self._shop.is_running:
            self._shop.stop(0 if order.get("is_warned") else signal.SIGTERM, order["grace"])
            if lesson := self._shop.untaught_lesson():
                self._link.send({"is": "lesson", **lesson})
            self._send("status", **self._shop.status())
            self._send("evidence", **self._shop.evidence)

    def _on_look(self, order: Message) -> None:
        attempt, (pid, gpu) = self._shop.attempt, self._shop.process_of(order["rank"])

        def look() -> None:
            found = hardware.surroundings(self._shop.program, pid, gpu)
            self._link.send(
                {**order, "attempt": attempt, "surroundings": found, "text": hardware.describe(found)}
            )

        self._errands.do(look)

    def _on_report(self, order: Message) -> None:
        def report() -> None:
            job, controller = self._rules.job, self._options.controller
            if said := hardware.report(self._shop.program, order["host"], job, order["text"], controller):
                self._voice.say(said)

        self._errands.do(report)

    def _on_stragglers(self, order: Message) -> None:
        self._shop.stragglers = set(order["ranks"])

    def _on_lesson(self, order: Message) -> None:
        self._shop.learn(order)

    def _on_say(self, order: Message) -> None:
        self._voice.say(order["text"])

    def _on_end(self, order: Message) -> None:
        self._status, self.last_words = order["status"], order.get("last_words", "")
        if order.get("text"):
            self._voice.say(order["text"])
        if without := order.get("requeue_without"):
            self._requeue(without, is_ours=self._is_leader)
            if self._history is not None and not self._is_leader:
                self._requeue_for_leader(without, self._history)

    def _requeue_for_leader(self, without: list[str], history: Message) -> None:
        """If its node has died before it could, so has the batch script, and Slurm leaves the job running."""
        delay = MissingLeader(history["leader"][1], self._node, history).delay
        if delay is not None and not self._is_ended_within(delay):
            self._requeue(without, is_ours=True)

    def _requeue(self, without: list[str], *, is_ours: bool) -> None:
        """All wait to be ended by it, since Slurm may end the step when one task exits."""
        if is_ours:
            self._errands.finish(10)
            if self._is_ended_within(1):  # a job that is being cancelled loses its nodes one by one
                return
            self._voice.say(f"requeueing job {self._rules.job} without {wording.names(without)}")
            self._journal.finish()
            self._voice.finish(2)
            if refusal := slurm.requeue(self._rules.job, without):
                self._voice.say(f"cannot requeue: {refusal}")
                return
        self._is_ended_within(_REQUEUE_SECONDS)

    def is_told_to_end(self) -> bool:
        return bool(set(self.signals) - set(WARNINGS))

    def _is_ended_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self.is_told_to_end() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return self.is_told_to_end()
