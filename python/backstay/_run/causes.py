"""The cause of a failure, from what the launchers saw and what `diagnose` made of the logs."""

from __future__ import annotations

import dataclasses

from .._worker.wire import Message
from . import wording
from .exits import cause_of_exits, culprits_of
from .failure import DIED, Cause, Failure

_OF_NO_HOST = ("application", "storage", "gpu-oom", "host-oom", "numerics", "unknown")
_NAME_THE_RANK = "Look at its stack in the evidence."


def cause_of(failure: Failure, diagnosis: Message | None) -> Cause:
    """`diagnosis` is the incident that ended the job, if `diagnose` found one."""
    cause = (
        _wrong_numbers(failure)
        or _departure(failure)
        or _stall(failure, diagnosis)
        or cause_of_exits(failure, diagnosis)
    )
    if cause.kind in ("numbers", "signal", "storage"):
        return cause
    cause = _with_diagnosis(cause, diagnosis, failure)
    return _with_state_of_nodes(cause, failure) if cause.hardware is None else cause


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
        if failure.is_leader_alone and len(hosts) > 1 and DIED not in lost.values():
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
    if stall is None or (stall.kind != "frozen" and culprits_of(failure)):
        return None
    seconds = wording.duration(stall.seconds)
    if stall.kind == "storage":
        if diagnosis and diagnosis["hardware"]:
            return None
        summary = f"storage stalled for {seconds}; no rank is to blame"
        return Cause("storage", summary, category="storage", action="Look at the file server and its mounts.")
    if stall.kind == "frozen":
        summary = f"{attempt.name(stall.ranks)} stood frozen for {seconds}"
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
    summary = f"no progress for {seconds}: {attempt.name(ranks)} did not arrive; {where}"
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


def _with_diagnosis(cause: Cause, diagnosis: Message | None, failure: Failure) -> Cause:
    if diagnosis is not None and diagnosis["injected"]:
        cause = dataclasses.replace(cause, injected=True)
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
    hosts_with: dict[str, set[str]] = {}
    for name, evidence in attempt.evidence.items():
        for fault in evidence["faults"]:
            hosts_with.setdefault(fault["name"], set()).add(attempt.members[name].host)
    # What most nodes have is how this site is, and no spare would be without it.
    few = max(len({member.host for member in attempt.members.values()}) / 2, 1)
    for name, evidence in attempt.evidence.items():
        host = attempt.members[name].host
        faults = [fault for fault in evidence["faults"] if len(hosts_with[fault["name"]]) <= few]
        if faults and (host in cause.hosts or not cause.hosts):
            fault, ranks = faults[0], attempt.ranks_of([name])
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
