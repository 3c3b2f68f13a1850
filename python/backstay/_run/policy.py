"""What follows from a failure. It notes in the History what later decisions need."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from . import wording
from .attempt import Attempt
from .failure import Cause
from .history import History
from .settings import Rules

_PROGRAMS_OWN = ("application", "gpu-oom", "host-oom", "numerics", "unknown")
_REPEATS = 3  # of an error at one line; two do if the step is the same as well
_SIGNALS_OF_BUGS = ("SIGSEGV", "SIGABRT", "SIGFPE", "SIGILL", "SIGBUS")


@dataclasses.dataclass(frozen=True)
class Decision:
    stop: str | None = None  # why the job ends
    excluded: Sequence[str] = ()  # machines
    remark: str = ""


def respond(
    cause: Cause,
    attempt: Attempt,
    history: History,
    rules: Rules,
    can_do_without: Callable[[Sequence[str]], bool],
) -> Decision:
    faulty, remark = _faulty_machines(cause, attempt), ""
    if (
        cause.kind == "numbers"
        and faulty
        and not can_do_without(faulty)
        and faulty[0] not in history.reprieved
    ):
        history.reprieved += faulty  # one wrong result may be a stray bit, and nothing could take its place
        faulty, remark = [], f"{wording.names(cause.hosts)} has no replacement, and gets one more try"
    if cause.kind == "hang":
        # If it was only slow, the next try gets through.
        history.patience *= 2 if cause.place == history.hung_at else 1
        history.hung_at = cause.place
    _forget_errors_that_were_got_past(attempt, history)
    if repeat := _repeat(cause, attempt, history):
        return Decision(repeat)
    if history.restarts >= rules.max_restarts:
        used = (
            f"all {rules.max_restarts} restarts are used up"
            if rules.max_restarts > 1
            else "the restart is used up"
        )
        return Decision(
            used if rules.max_restarts else "no restart is allowed without --max-restarts", faulty
        )
    return Decision(None, faulty, remark)


def _faulty_machines(cause: Cause, attempt: Attempt) -> list[str]:
    faulty = [attempt.member_of(rank).machine for rank in cause.ranks] if cause.hardware else []
    stuck = [
        attempt.members[name].machine
        for name, evidence in attempt.evidence.items()
        if any(worker["is_unkillable"] for worker in evidence["workers"])
    ]
    return list(dict.fromkeys(faulty + stuck))


def _forget_errors_that_were_got_past(attempt: Attempt, history: History) -> None:
    if steps := attempt.furthest.steps:
        end = history.ledger.reached
        history.errors = [
            one for one in history.errors if one["start"] == end - steps or (one["end"] or 0) >= end
        ]


def _repeat(cause: Cause, attempt: Attempt, history: History) -> str | None:
    is_bug = cause.kind in ("error", "numbers") or (
        cause.kind == "crash" and cause.place.endswith(_SIGNALS_OF_BUGS)
    )
    if not is_bug or cause.hardware or cause.category not in _PROGRAMS_OWN:
        return None
    steps = attempt.furthest.steps
    end = history.ledger.reached if steps else None
    start = history.ledger.reached - steps if steps else None
    alike = [error for error in history.errors if error["place"] == cause.place]
    if end is not None and any(error["end"] == end for error in alike):
        return f"the same error has ended two attempts after step {end}, so a restart would not help"
    # An attempt that began further on than the last has gained something.
    history.errors = [error for error in alike if error["start"] == start]
    history.errors.append({"place": cause.place, "start": start, "end": end})
    if len(history.errors) >= _REPEATS:
        return (
            f"the same error has ended {_REPEATS} attempts that gained nothing, so a restart would not help"
        )
    return None
