"""Puts what the leader finds and decides into words, and into the event log."""

from __future__ import annotations

import time
from collections.abc import Sequence

from .._worker.wire import Message
from . import wording
from .attempt import Attempt
from .failure import Cause
from .history import History
from .settings import Rules
from .stragglers import Straggler
from .world import World

_INCIDENTS_IN_SUMMARY = 10


class Announcer:
    def __init__(self, world: World, rules: Rules) -> None:
        self._world, self._rules = world, rules

    def attempt(self, attempt: Attempt, history: History, spares: Sequence[str]) -> None:
        hosts = list({member.machine: member.host for member in attempt.members.values()}.values())
        self._world.record(
            "attempt",
            attempt=attempt.number,
            restarts=history.restarts,
            world_size=len(attempt.ranks),
            hosts=hosts,
            spares=list(spares),
            leader=history.leader[1],
        )
        if attempt.number:
            used = f"{history.restarts} of {self._rules.max_restarts} restarts used"
            size = f"{wording.counted(len(attempt.ranks), 'rank')} on {wording.names(hosts)}"
            self._world.say(f"starting again with {size} ({used}, {wording.counted(len(spares), 'spare')})")

    def training(
        self, attempt: Attempt, step: int, lost: int, *, is_from_scratch: bool, has_saved: bool
    ) -> None:
        self._world.record("training", attempt=attempt.number, step=step, steps_lost=lost)
        if is_from_scratch:
            why = "The script saves, but has loaded nothing" if has_saved else "No save has been seen yet"
            text = (
                f"training has begun again from step 0, with {wording.counted(lost, 'step')} to redo. {why}"
            )
            self.warning("from-scratch", f"{text}; a restart gains only what the script saves and loads")
        elif attempt.number:
            self._world.say(f"training again from step {step}, with {wording.counted(lost, 'step')} to redo")

    def incident(
        self, cause: Cause, attempt: Attempt, history: History, response: str, detect_s: float
    ) -> None:
        history.incident_count += 1
        history.incidents = [*history.incidents[1 - _INCIDENTS_IN_SUMMARY :], cause.summary[:300]]
        self._world.record(
            "incident",
            incident=history.incident_count,
            attempt=attempt.number,
            kind=cause.kind,
            category=cause.category,
            hardware=cause.hardware,
            host=cause.hosts[0] if len(cause.hosts) == 1 else None,
            rank=cause.ranks[0] if len(cause.ranks) == 1 else None,
            hosts=list(cause.hosts),
            ranks=list(cause.ranks),
            summary=cause.summary,
            action=cause.action,
            response=response,
            detect_s=round(detect_s, 3),
            evidence=cause.evidence,
            injected=cause.injected,
        )
        lines = [f"{_heading(history.incident_count, cause, response)}: {cause.summary}"]
        lines += [f"  next: {cause.action}"] if cause.action else []
        lines += [f"  evidence: {cause.evidence}"] if cause.evidence else []
        if response == "none" and cause.kind != "storage":
            lines.append("  nothing is killed, since no restart is allowed without --max-restarts")
        self._world.say("\n".join(lines))

    def straggler(self, found: Straggler, attempt: Attempt, look: Message) -> None:
        host = attempt.member_of(found.rank).host
        work = "its own work" if found.part == "compute" else "loading data"
        text = (
            f"straggler: rank {found.rank} on {host} takes {wording.duration(found.seconds)} of each step "
            f"for {work}, and its peers {wording.duration(found.peers_seconds)}. {look['text']}"
        ).strip()
        self._world.record(
            "straggler",
            attempt=attempt.number,
            rank=found.rank,
            host=host,
            gpu=attempt.ranks[found.rank].beginning.get("gpu"),
            part=found.part,
            seconds=round(found.seconds, 6),
            peers_seconds=round(found.peers_seconds, 6),
            step_seconds=round(found.step_seconds, 6),
            surroundings=look["surroundings"],
            summary=text,
        )
        self._world.say(text)

    def pace(self, attempt: Attempt, seconds: dict[str, float]) -> None:
        parts = {f"{part}_seconds": round(value, 6) for part, value in seconds.items()}
        self._world.record("pace", attempt=attempt.number, **parts)

    def change(self, kind: str, hosts: Sequence[str], text: str) -> None:
        self._world.record("change", kind=kind, hosts=list(hosts), summary=text)
        self._world.say(text)

    def warning(self, kind: str, text: str) -> None:
        self._world.record("warning", kind=kind, summary=text)
        self._world.say(f"warning: {text}")

    def end(self, history: History, status: int, reason: str) -> None:
        ledger = history.ledger
        self._world.record(
            "end",
            status=status,
            reason=reason,
            goodput=ledger.goodput and round(ledger.goodput, 4),
            wall_s=round(sum(ledger.seconds.values()), 3),
            seconds={account: round(spent, 3) for account, spent in ledger.seconds.items()},
            steps=ledger.steps,
            step=ledger.reached,
            attempts=history.attempts,
            restarts=history.restarts,
            incidents=history.incident_count,
        )
        lines = [ledger.in_words()] if history.attempts else []
        if history.incidents:
            first = history.incident_count - len(history.incidents) + 1
            lines.append(
                f"{wording.counted(history.incident_count, 'incident')}{', the last:' if first > 1 else ':'}"
            )
            lines += [f"  {number}. {text}" for number, text in enumerate(history.incidents, first)]
        if (ledger.steps or history.incidents) and (file := self._world.events_file()):
            lines.append(f"event log on {history.leader[1]}: {file}")
        if reason:
            lines.append(f"the job ends: {reason}")
        elif history.incidents and not status:
            lines.append("the job has finished")
        self._world.say("\n".join(lines))


def _heading(number: int, cause: Cause, response: str) -> str:
    """`diagnose` reads this, by catalog/rules_0_run.yaml. The time is local, as in PyTorch's lines."""
    marks = {
        cause.category: cause.category != "unknown",
        "hardware" if cause.hardware else "not hardware": cause.hardware is not None,
        f"host {wording.names(cause.hosts)}": len(cause.hosts) == 1,
        wording.ranks(cause.ranks): len(cause.ranks) == 1,
        "injected": cause.injected,
        "left running": response == "none",
    }
    judged = ", ".join(mark for mark, holds in marks.items() if holds)
    return f"incident {number} at {time.strftime('%Y-%m-%d %H:%M:%S')}{f' [{judged}]' if judged else ''}"
