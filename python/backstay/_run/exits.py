"""Which of the workers that ended was the cause, and which only lost it."""

from __future__ import annotations

import re
import signal
from collections.abc import Sequence

from .._worker.wire import Message
from . import wording
from .failure import Cause, Failure

# What a rank says when it has only lost another.
_LOST_PEER = re.compile(
    r"Connection (closed|reset|refused)|Broken pipe|[Tt]imed? ?out|Socket .*closed|/gloo/|"
    r"lost touch with another rank|NCCL (communicator was aborted|[Ee]rror)"
)
_TYPES_OF_COLLECTIVES = ("RuntimeError", "CheckpointError", "CheckpointException")
_WATCHDOG = re.compile(r"[Ww]atchdog|dump signal")
# Not one that the script caught and logged, and not that of reaching for a GPU that has died.
_OWN_CUDA_ERROR = re.compile(
    r"(terminated with exception: CUDA error: |CUDA error during end event query: )(?!.*peer GPU)"
)
_OUR_STOP = re.compile(r"Terminated|SIGTERM|signal:? 15|exited unexpectedly")
_COMPLAINT = re.compile(r"what\(\):|\b(error|fatal|failed|abort)", re.I)
_LAST_LINES = 3


def _is_victim(worker: Message) -> bool:
    # NCCL's watchdog may see a rank's own CUDA error first, and then ends it as it would a victim.
    if _OWN_CUDA_ERROR.search(worker["errors"] + (worker["error"] or {}).get("text", "")):
        return False
    if worker["error"]:
        kind, text = worker["error"]["type"], worker["error"]["text"]
        is_of_collective = kind in _TYPES_OF_COLLECTIVES and "DataLoader" not in text
        return kind.startswith("Dist") or (is_of_collective and bool(_LOST_PEER.search(text)))
    is_abort = worker["status"] == -signal.SIGABRT and "collective mismatch" not in worker["errors"]
    return is_abort and bool(_WATCHDOG.search(worker["errors"]) or _LOST_PEER.search(worker["errors"]))


def _has_failed(worker: Message) -> bool:
    if worker["was_stopped"]:  # unless it was on its way out, or our signal made it raise
        error = worker["error"]
        return error is not None and not (error["is_late"] and _OUR_STOP.search(error["text"]))
    return bool(worker["status"] or worker["error"])


def _failed(failure: Failure) -> list[Message]:
    failed = filter(_has_failed, failure.workers)
    return sorted(failed, key=lambda one: (one["error"] or {}).get("time") or one["ended_at"])


def culprits_of(failure: Failure) -> list[Message]:
    return [worker for worker in _failed(failure) if not _is_victim(worker)]


def cause_of_exits(failure: Failure, diagnosis: Message | None) -> Cause:
    if not (culprits := culprits_of(failure)):
        return _without_culprit(failure, _failed(failure), diagnosis)
    # A death from outside is no consequence of another rank's error.
    first = next((one for one in culprits if not one["error"] and one["status"] < 0), culprits[0])
    alike = [worker["rank"] for worker in culprits if _ending(worker) == _ending(first)]
    is_of_all = len(alike) == len(failure.attempt.ranks) > 1
    summary = (
        f"{'every rank' if is_of_all else failure.attempt.name(alike)} {_ending(first)}{_last_words(first)}"
    )
    kind = "error" if first["error"] or first["status"] > 0 else "crash"
    place = "{type} at {place}".format(**first["error"]) if first["error"] else _ending(first)
    ranks = [] if is_of_all else alike
    return Cause(kind, summary, ranks, failure.attempt.hosts_of(ranks), place=place, status=_status_of(first))


def _without_culprit(failure: Failure, victims: Sequence[Message], diagnosis: Message | None) -> Cause:
    attempt = failure.attempt
    ranks = [
        worker["rank"] for worker in failure.workers if worker["status"] == 0 and not worker["was_stopped"]
    ]
    said = f"{wording.ranks([victims[0]['rank']])} {_ending(victims[0])}" if victims else "a worker failed"
    status = _status_of(victims[0]) if victims else 1
    if ranks and len(ranks) <= len(attempt.ranks) / 2:
        summary = f"{attempt.name(ranks)} exited with status 0 while the others still trained"
        return Cause("error", summary, ranks, attempt.hosts_of(ranks), place="early exit", status=status)
    if diagnosis and diagnosis["rank"] in range(len(attempt.ranks)):
        ranks = [diagnosis["rank"]]
        summary = f"the others waited for {attempt.name(ranks)}; {said}"
        return Cause("collective", summary, ranks, attempt.hosts_of(ranks), status=status)
    return Cause(
        "collective", f"a collective failed, and no rank is known to be its cause; {said}", status=status
    )


def _ending(worker: Message) -> str:
    if worker["error"]:
        return "raised {text} (at {place})".format(**worker["error"])
    if worker["status"] < 0:
        return f"was killed by {wording.signal_name(-worker['status'])}"
    return f"exited with status {worker['status']}"


def _last_words(worker: Message) -> str:
    """Of one that ended with no exception, as argparse and C++ make it."""
    if worker["error"] or worker["status"] == -signal.SIGKILL:
        return ""
    lines = [line.partition(" ")[2].strip() for line in worker["errors"].splitlines()[-_LAST_LINES:]]
    return next((f', saying "{line[-300:]}"' for line in reversed(lines) if _COMPLAINT.search(line)), "")


def exit_status(returncode: int) -> int:
    return 128 - returncode if returncode < 0 else returncode


def _status_of(worker: Message) -> int:
    return 1 if worker["was_stopped"] else exit_status(worker["status"]) or 1
