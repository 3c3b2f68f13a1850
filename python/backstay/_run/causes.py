"""The cause of a failure, from what the launchers saw and what `diagnose` made of the logs."""

from __future__ import annotations

import dataclasses
import re
import signal
from collections.abc import Sequence

from .._worker.wire import Message
from . import wording
from .attempt import Attempt
from .hangs import Stall

# How a launcher is lost.
DIED = "its launcher has died"
SILENT = "it fell silent"
GAVE_UP = "it could not hear the leader"

# What a rank says when it has only lost another.
_LOST_PEER = re.compile(
    r"Connection (closed|reset|refused)|Broken pipe|[Tt]imed? ?out|Socket .*closed|/gloo/|"
    r"lost touch with another rank|NCCL (communicator was aborted|[Ee]rror)"
)
_TYPES_OF_COLLECTIVES = ("RuntimeError", "CheckpointError", "CheckpointException")
_WATCHDOG = re.compile(r"[Ww]atchdog|dump signal")
_OF_NO_HOST = ("application", "storage", "gpu-oom", "host-oom", "numerics", "unknown")
_NAME_THE_RANK = "Look at its stack in the evidence."


@dataclasses.dataclass(frozen=True)
class Failure:
    """Nothing changes it, or its attempt, while it is judged."""

    incident: int
    attempt: Attempt
    stall: Stall | None
    activities: Sequence[str]  # of each rank, before any was stopped
    leader_host: str
    lost_leader: str | None = None  # its host

    @property
    def workers(self) -> list[Message]:
        return [worker for node in self.attempt.evidence.values() for worker in node["workers"]]

    @property
    def dumps(self) -> list[Message]:
        thawed = [dump for node in self.attempt.evidence.values() for dump in node["dumps"]]
        return [dump for node in self.attempt.dumps.values() for dump in node] + thawed


@dataclasses.dataclass(frozen=True)
class Cause:
    kind: str  # docs/run-events.md lists them
    summary: str
    ranks: Sequence[int] = ()
    hosts: Sequence[str] = ()
    category: str = "unknown"
    hardware: bool | None = None
    action: str = ""
    place: str = ""  # what is alike if it repeats
    status: int = 1  # for the launchers to exit with
    evidence: str | None = None  # the folder
    injected: bool = False


def cause_of(failure: Failure, diagnosis: Message | None) -> Cause:
    """`diagnosis` is the incident that ended the job, if `diagnose` found one."""
    cause = (
        _wrong_numbers(failure)
        or _departure(failure)
        or _stall(failure, diagnosis)
        or _exit(failure, diagnosis)
    )
    if cause.kind in ("numbers", "signal", "storage"):
        return cause
    cause = _with_diagnosis(cause, diagnosis, failure)
    return _with_state_of_nodes(cause, failure) if cause.hardware is None else cause


def _named(attempt: Attempt, ranks: Sequence[int]) -> str:
    return f"{wording.ranks(ranks)} on {wording.names(attempt.hosts_of(ranks))}"


def _wrong_numbers(failure: Failure) -> Cause | None:
    found = next((worker["numbers"] for worker in failure.workers if worker["numbers"]), None)
    if found is None:
        return None
    ranks, verdict = found["ranks"], found["verdict"]
    hosts = failure.attempt.hosts_of(ranks)
    summary = found["text"].rstrip(".") + (f" ({wording.names(hosts)})" if hosts else "")
    hardware = {"device": True, "data": False, "divergence": False}.get(verdict)
    return Cause("numbers", summary, ranks, hosts, "numerics", hardware, place=f"{verdict} {found['step']}")


def _departure(failure: Failure) -> Cause | None:
    attempt = failure.attempt
    if lost := {name: how for name, how in attempt.lost.items() if name not in attempt.leaving}:
        ranks = attempt.ranks_of(list(lost))
        hosts = attempt.hosts_of(ranks)
        others = {member.host for member in attempt.members.values()} - {failure.leader_host}
        ways = set(lost.values())
        if set(hosts) == others and DIED not in ways and (len(hosts) > 1 or ways == {GAVE_UP}):
            ranks = attempt.ranks_of(attempt.present)
            summary = (
                f"{failure.leader_host} was cut off or frozen: it lost touch with all other nodes at once"
            )
            return Cause("lost", summary, ranks, [failure.leader_host])
        summary = f"lost {wording.names(hosts)} ({wording.ranks(ranks)}): {next(iter(lost.values()))}"
        return Cause("lost", summary, ranks, hosts)
    if failure.lost_leader:
        return Cause("lost", f"lost {failure.lost_leader}, which led the job", hosts=[failure.lost_leader])
    if attempt.leaving:
        ranks, number = attempt.ranks_of(list(attempt.leaving)), next(iter(attempt.leaving.values()))
        hosts = attempt.hosts_of(ranks)
        summary = f"{wording.names(hosts)} ({wording.ranks(ranks)}) left on {wording.signal_name(number)}"
        return Cause("signal", summary, ranks, hosts, "application", False, status=128 + number)
    return None


def _stall(failure: Failure, diagnosis: Message | None) -> Cause | None:
    stall, attempt = failure.stall, failure.attempt
    if stall is None:
        return None
    seconds = wording.duration(stall.seconds)
    if stall.kind == "storage":
        summary = f"storage stalled for {seconds}; no rank is to blame"
        return Cause("storage", summary, category="storage", action="Look at the file server and its mounts.")
    if stall.kind == "frozen":
        summary = f"{_named(attempt, stall.ranks)} stood frozen for {seconds}"
        action = "Find what stopped it: a signal such as SIGSTOP, or a cgroup's freezer."
        return Cause("frozen", summary, stall.ranks, attempt.hosts_of(stall.ranks), action=action)
    places = {dump["rank"]: dump.get("place", "") for dump in failure.dumps}
    ranks = [diagnosis["rank"]] if diagnosis and diagnosis["rank"] in range(len(attempt.ranks)) else []
    late = _late_ranks(failure)
    ranks = late if set(ranks) <= set(late) else ranks
    if not ranks:
        at = " and ".join(sorted(set(filter(None, places.values())))[:3]) or "no known place"
        summary = f"no progress for {seconds}, and no rank is behind the others; they stand at {at}"
        return Cause(
            "hang", summary, place=at, action="Compare the stacks in the evidence, and test the fabric."
        )
    at = places.get(ranks[0], "")
    where = (
        "it has exited"
        if failure.activities[ranks[0]] == "done"
        else f"it stands at {at or 'no known place'}"
    )
    summary = f"no progress for {seconds}: {_named(attempt, ranks)} did not arrive; {where}"
    return Cause("hang", summary, ranks, attempt.hosts_of(ranks), place=at, action=_NAME_THE_RANK)


def _late_ranks(failure: Failure) -> list[int]:
    """Those that are waited for and wait for nobody. This needs no flight recorder."""
    issued = {dump["rank"]: dump["issued"] for dump in failure.dumps if dump.get("issued")}
    counts: dict[str, set[int]] = {}
    for groups in issued.values():
        for group, count in groups.items():
            counts.setdefault(group, set()).add(count)
    ahead = {rank for rank, own in issued.items() if any(own[group] > min(counts[group]) for group in own)}
    waiting = ahead | {rank for rank, doing in enumerate(failure.activities) if doing == "waiting"}
    behind = {rank for rank, own in issued.items() if any(own[group] < max(counts[group]) for group in own)}
    mute = set(range(len(failure.activities))) - issued.keys()
    if late := behind - ahead or (mute if issued else set()):
        return sorted(late - waiting or late)
    return sorted(set(range(len(failure.activities))) - waiting) if waiting else []


def _is_victim(worker: Message) -> bool:
    if worker["error"]:
        kind, text = worker["error"]["type"], worker["error"]["text"]
        return kind.startswith("Dist") or (kind in _TYPES_OF_COLLECTIVES and bool(_LOST_PEER.search(text)))
    is_abort = worker["status"] == -signal.SIGABRT
    return is_abort and bool(_WATCHDOG.search(worker["errors"]) or _LOST_PEER.search(worker["errors"]))


def _exit(failure: Failure, diagnosis: Message | None) -> Cause:
    failed = [one for one in failure.workers if one["error"] or (one["status"] and not one["was_stopped"])]
    failed.sort(key=lambda one: (one["error"] or {}).get("time") or one["ended_at"])
    culprits = [worker for worker in failed if not _is_victim(worker)]
    if not culprits:
        return _without_culprit(failure, failed, diagnosis)
    # A death from outside is no consequence of another rank's error.
    first = next((one for one in culprits if not one["error"] and one["status"] < 0), culprits[0])
    alike = [worker["rank"] for worker in culprits if _ending(worker) == _ending(first)]
    is_of_all = len(alike) == len(failure.attempt.ranks) > 1
    summary = f"{'every rank' if is_of_all else _named(failure.attempt, alike)} {_ending(first)}"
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
        summary = f"{_named(attempt, ranks)} exited with status 0 while the others still trained"
        return Cause("error", summary, ranks, attempt.hosts_of(ranks), place="early exit", status=status)
    if diagnosis and diagnosis["rank"] in range(len(attempt.ranks)):
        ranks = [diagnosis["rank"]]
        summary = f"the others waited for {_named(attempt, ranks)}; {said}"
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


def exit_status(returncode: int) -> int:
    return 128 - returncode if returncode < 0 else returncode


def _status_of(worker: Message) -> int:
    return 1 if worker["was_stopped"] else exit_status(worker["status"]) or 1


def _with_diagnosis(cause: Cause, diagnosis: Message | None, failure: Failure) -> Cause:
    if diagnosis is None or diagnosis["category"] == "unknown":
        return cause
    judged = {key: diagnosis[key] for key in ("category", "hardware", "action", "injected")}
    if diagnosis["category"] == "application":
        if cause.kind == "hang":  # such as collectives that do not match
            return dataclasses.replace(
                cause, summary=f"{cause.summary}. {diagnosis['summary'].rstrip('.')}", **judged
            )
        return dataclasses.replace(cause, **judged) if cause.kind == "error" else cause
    attempt, host = failure.attempt, diagnosis["host"]
    # Logs may shorten a host's name.
    on_host = [one.id for one in attempt.members.values() if host in (one.host, one.host.partition(".")[0])]
    ranks = attempt.ranks_of(on_host)
    if cause.kind in ("lost", "frozen") and not set(ranks) & set(cause.ranks):
        return cause  # what the others logged is a consequence
    if diagnosis["rank"] in ranks:
        ranks = [diagnosis["rank"]]
    elif set(ranks) & set(cause.ranks) or diagnosis["category"] in _OF_NO_HOST:
        ranks = [rank for rank in cause.ranks if rank in ranks or not ranks]
    if diagnosis["category"] == "storage":
        ranks = []
    summary = f"{cause.summary}. {diagnosis['summary'].rstrip('.')}"
    return dataclasses.replace(cause, summary=summary, ranks=ranks, hosts=attempt.hosts_of(ranks), **judged)


def _with_state_of_nodes(cause: Cause, failure: Failure) -> Cause:
    """What the logs left open, a node that is broken now may settle."""
    attempt = failure.attempt
    for name, evidence in attempt.evidence.items():
        host, ranks = attempt.members[name].host, attempt.ranks_of([name])
        if evidence["faults"] and (host in cause.hosts or not cause.hosts):
            fault = evidence["faults"][0]
            summary = f"{cause.summary}. On {host}, {fault['name']} fails: {fault['detail']}"
            ranks = [rank for rank in cause.ranks if rank in ranks] or ranks
            changes = {
                "summary": summary,
                "ranks": ranks,
                "hosts": [host],
                "injected": bool(fault["injected"]),
            }
            return dataclasses.replace(cause, hardware=True, **changes)  # type: ignore[arg-type]
    return cause
