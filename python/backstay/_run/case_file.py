"""Writes a failure's evidence as the logs that `diagnose` reads, and has it diagnosed."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from pathlib import Path

from .._worker.wire import Message
from .failure import Failure
from .programs import output_of
from .wording import stamp

_DIAGNOSE_SECONDS = 60
_LOGGER = "torch.distributed.elastic.multiprocessing.api"


def write(folder: Path, failure: Failure) -> None:
    attempt = failure.attempt
    for name, evidence in attempt.evidence.items():
        host = folder / "logs" / re.sub(r"[^\w.-]|^\.", "_", attempt.members[name].host)
        _put(host / "dmesg.txt", evidence["kernel"])
        _put(host / "injected.jsonl", evidence.get("markers", ""))
        first = min((worker["rank"] for worker in evidence["workers"]), default=0)
        lines = _as_torchrun_logs(evidence["workers"], host.name, len(attempt.ranks))
        _put(host / f"launcher-{first}.log", "".join(lines))
        for worker in evidence["workers"]:
            _put(host / f"rank{worker['rank']:d}.log", worker["errors"])
    for dump in failure.dumps:
        _put(folder / "stacks" / f"rank{dump['rank']:d}.txt", dump.get("stack", ""))
        if dump.get("flight"):
            _put(folder / "logs" / f"trace_rank_{dump['rank']:d}.json", json.dumps(dump["flight"]))


def diagnose(program: str, folder: Path) -> Message | None:
    """The incident that ended the job. Raises ValueError if the program gives no diagnosis."""
    if not (folder / "logs").exists():
        return None
    finished = output_of([program, "diagnose", "--json", str(folder / "logs")], _DIAGNOSE_SECONDS)
    if finished.status != 0:
        raise ValueError(finished.errors.strip())
    _put(folder / "diagnosis.json", finished.output)
    return next((incident for incident in json.loads(finished.output)["incidents"] if incident["jobs"]), None)


def _put(path: Path, text: str) -> None:
    if text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, errors="replace")


def _as_torchrun_logs(workers: list[Message], host: str, world_size: int) -> Iterator[str]:
    for worker in sorted(workers, key=lambda one: one["ended_at"] or time.time()):
        when, pid, local = stamp(worker["ended_at"] or time.time()), worker["pid"], worker["local_rank"]
        place = f"RANK={worker['rank']} LOCAL_RANK={local} WORLD_SIZE={world_size}"
        yield f"{when} {place} PID={pid} HOSTNAME={host}\n"
        if worker["was_stopped"]:
            yield f"{when} WARNING:{_LOGGER}:Sending process {pid} closing signal SIGTERM\n"
        elif status := worker["status"]:
            yield f"{when} ERROR:{_LOGGER}:failed (exitcode: {status}) local_rank: {local} (pid: {pid})\n"
