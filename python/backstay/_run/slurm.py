"""Our place in a step of srun, and requeueing the job without its bad nodes."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import socket
import threading
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .programs import Finished, output_of

_FIRST_SPECIAL_STEP = 0xFFFFFFF0  # from here on: the batch script, salloc's shell and the extern step
# Below torchrun's own ports, Kubernetes' node ports and the ephemeral range.
_PORTS = range(20000, 29000)
_LOOK_UP_SECONDS = 3.0
_SCONTROL_SECONDS = 30.0


@dataclass(frozen=True)
class Step:
    job: str
    step: str
    restarts: int  # how often the job has been requeued
    first_host: str  # where the node of task 0 can be reached
    nodes: int
    tasks: int
    node_index: int
    local_id: int
    tasks_here: int
    is_even: bool  # every node has as many tasks


def step_of(environ: Mapping[str, str]) -> Step | None:
    """None unless this is a task of srun. Slurm is asked only if the first node's name does not resolve."""
    try:
        if not 0 <= int(environ["SLURM_STEP_ID"]) < _FIRST_SPECIAL_STEP or _is_inherited(environ):
            return None
        counts = _task_counts(environ["SLURM_STEP_TASKS_PER_NODE"])
        node_index = int(environ["SLURM_NODEID"])
        return Step(
            job=environ["SLURM_JOB_ID"],
            step=environ["SLURM_STEP_ID"],
            restarts=int(environ.get("SLURM_RESTART_COUNT") or 0),
            nodes=len(counts),
            tasks=sum(counts),
            node_index=node_index,
            local_id=int(environ["SLURM_LOCALID"]),
            tasks_here=counts[node_index],
            is_even=len(set(counts)) == 1,
            first_host=_address_of(next(hosts_in(environ["SLURM_STEP_NODELIST"]))),
        )
    except (LookupError, ValueError, StopIteration):
        return None


def port_of(step: Step) -> int:
    """The same in every task. The steps and restarts of one job do not meet each other's listeners."""
    return _PORTS[(zlib.crc32(step.job.encode()) + int(step.step) + 997 * step.restarts) % len(_PORTS)]


def hosts_in(host_list: str) -> Iterator[str]:
    """The names in a list such as "login,r[1-2]n[01-03,07]", in its order."""
    for pattern in re.findall(r"(?:[^,\[\]\s]|\[[\d,-]+\])+", host_list):
        yield from _expanded(pattern)


def _expanded(pattern: str) -> Iterator[str]:
    found = re.fullmatch(r"(.*?)\[(.*?)\](.*)", pattern)
    if not found:
        yield pattern
        return
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", found[2]):
        for number in range(int(first), int(last or first) + 1):
            yield from _expanded(f"{found[1]}{number:0{len(first)}}{found[3]}")


def _is_inherited(environ: Mapping[str, str]) -> bool:
    """A job that was submitted from a step starts with that step's variables."""
    node = environ.get("SLURMD_NODENAME")
    if node and node not in hosts_in(environ["SLURM_STEP_NODELIST"]):
        return True
    try:
        status = Path(f"/proc/{environ['SLURM_TASK_PID']}/stat").read_bytes()
        parent = Path(f"/proc/{int(status.rpartition(b')')[2].split()[1])}/cmdline").read_bytes()
    except (OSError, LookupError, ValueError):
        return False
    return re.match(rb"slurmstepd: \[[^]]*\.batch", parent) is not None


def _task_counts(text: str) -> list[int]:
    """Of each node, from "2(x3),1"."""
    groups = [part.rstrip(")").partition("(x") for part in text.split(",")]
    return [int(count) for count, _, times in groups for _ in range(int(times or 1))]


def _address_of(node: str) -> str:
    if _resolves(node):
        return node
    return _fields(_scontrol("show", "node", node).output).get("NodeAddr") or node


def _resolves(name: str) -> bool:
    found: list[object] = []

    def look_up() -> None:
        with contextlib.suppress(OSError, UnicodeError):
            found.extend(socket.getaddrinfo(name, None))

    thread = threading.Thread(target=look_up, name="backstay-look-up", daemon=True)
    thread.start()
    thread.join(_LOOK_UP_SECONDS)
    return bool(found)


def has_lost(node: str) -> bool:
    """Whether Slurm cannot reach it either. False if Slurm does not answer us."""
    state = _fields(_scontrol("show", "node", node).output).get("State", "")
    return re.search(r"\bDOWN\b|NOT_RESPONDING|\*", state) is not None


def requeue(job: str, without: Sequence[str]) -> str | None:
    """Requeues the batch job, never to get these nodes again, or says why not. Slurm then ends the caller."""
    shown = _scontrol("show", "job", job)
    if shown.status != 0:
        return f"Slurm does not show job {job}: {shown.complaint()}"
    records = map(_fields, re.split(r"^(?=JobId=)", shown.output, flags=re.MULTILINE))
    record = next((each for each in records if job in (each.get("JobId"), _own_id(each))), None)
    if record is None:
        return f"Slurm does not show job {job}"
    excluded = {*hosts_in(record.get("ExcNodeList", "")), *without}
    if obstacle := _why_not_requeued(record) or _why_never_started(record, excluded):
        return f"job {job} {obstacle}"
    done = _requeue_and_exclude(_own_id(record), excluded if without else set())
    if done.status == 0 and not done.errors.strip():
        return None
    return f"Slurm did not requeue job {job} as asked: {done.complaint()}"


def _own_id(record: dict[str, str]) -> str:
    """One task of an array has the array's id for its own, by which scontrol would act on them all."""
    if "ArrayTaskId" in record:
        return f"{record.get('ArrayJobId')}_{record['ArrayTaskId']}"
    return record.get("JobId", "")


def _why_not_requeued(record: dict[str, str]) -> str | None:
    if record.get("BatchFlag", "0") == "0":
        return "is not a batch job"
    if record.get("JobState") != "RUNNING":
        return f"is no longer running: it is {record.get('JobState')}"
    # A node that was frozen or cut off may come back to a job that runs well elsewhere.
    is_ours = os.environ.get("SLURM_JOB_ID") == record.get("JobId")
    if is_ours and record.get("Restarts", "0") != (os.environ.get("SLURM_RESTART_COUNT") or "0"):
        return "has been requeued already"
    if record.get("PreemptTime"):  # it runs on through its grace time
        return "is being pre-empted"
    if record.get("Requeue") == "0":
        return "may not be requeued: submit it with --requeue"
    return None


def _why_never_started(record: dict[str, str], excluded: set[str]) -> str | None:
    if required := excluded.intersection(hosts_in(record.get("ReqNodeList", ""))):
        return f"asks for {','.join(sorted(required))} by name, so it could not start again"
    partition = record.get("Partition", "")
    nodes = _fields(_scontrol("show", "partition", partition).output).get("Nodes")
    left, needed = len(set(hosts_in(nodes or "")) - excluded), _nodes_needed(record)
    if nodes and left < needed:
        return f"would wait for ever: it needs {needed} nodes, and partition {partition} would have {left}"
    return None


def _nodes_needed(record: dict[str, str]) -> int:
    if asked := re.search(r"\bnode=(\d+)\b", record.get("ReqTRES", "")):
        return int(asked[1])
    # Older Slurm shows only what the job has now, which is less than it began with once it has lost a node.
    counts = [record.get("NumNodes", "")]
    if os.environ.get("SLURM_JOB_ID") == record.get("JobId"):
        counts.append(os.environ.get("SLURM_JOB_NUM_NODES", ""))
    return max((int(found[0]) for count in counts if (found := re.match(r"\d+", count))), default=1)


def _requeue_and_exclude(job: str, excluded: set[str]) -> Finished:
    """Slurm changes the exclusions only of a pending job, and begins to kill us as soon as it is one.

    So one scontrol, deaf to SIGTERM, makes both calls back to back. The job is not held meanwhile, for then
    it would stay so if we were killed; it cannot start while it is still ending. With "Incomplete", Slurm
    itself refuses a job that has just been cancelled.
    """
    commands = f"requeue Incomplete {job}\n"
    if excluded:
        commands += f"update JobId={job} ExcNodeList={','.join(sorted(excluded))}\n"
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGPIPE})
    try:
        return output_of(["scontrol"], _SCONTROL_SECONDS, given=commands)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _scontrol(*words: str) -> Finished:
    return output_of(["scontrol", *words], _SCONTROL_SECONDS)


def _fields(record: str) -> dict[str, str]:
    """Those that are set. The job's name may look like fields; other free text comes after what we read."""
    pairs = re.findall(r"(?<!\S)(\w+)=(\S*)", re.sub(r"JobName=.*", "", record, count=1))
    return {name: value for name, value in dict(reversed(pairs)).items() if value not in ("(null)", "None")}
