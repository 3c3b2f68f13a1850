"""The time from a fault to the next finished step, for one launcher."""

import contextlib
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import REPOSITORY, BenchError, progress
from run_launchers import BACKSTAY, Job, Launcher, local_job
from running import family_of

sys.path.append(str(REPOSITORY / "tests/cluster"))

RANKS = 4
VICTIM = 2
NODES = ["h1", "h2", "h3"]
EARLY_SECONDS = 15
SETTLING_SECONDS = 10  # from the first step to the first fault
SECONDS_BETWEEN_FAULTS = 3
PATIENCE_SECONDS = 90
PATIENCE_WITH_A_STOPPED_RANK = 30  # torchrun waits for Gloo's timeout, which is 30 minutes

Figures = dict[str, list[float]]


def recovery(job: Job, fault: float, patience: float) -> float:
    """Infinite if it has not recovered by then. A step that was under way at the fault does not count."""
    has_checkpoint = (job.folder / "checkpoint.pt").exists()
    step = job.await_step(lambda step: step.joined > fault, patience)
    if step is not None and step.number == 1 and has_checkpoint:
        raise job.error("began again without its checkpoint")
    if step is None:
        progress(str(job.error("is given up, and its last words were")))
        return math.inf
    progress(f"{job.launcher.name} recovered in {step.ended - fault:.2f} s")
    return step.ended - fault


def signal_a_rank(job: Job, number: int, patience: float) -> float:
    victim, fault = job.pid_of(VICTIM), time.monotonic()
    os.kill(victim, number)
    return recovery(job, fault, patience)


def template_bytes(job: Job) -> int:
    total = 0
    for process in (Path(f"/proc/{pid}") for pid in family_of(job.processes[0].pid)):
        with contextlib.suppress(OSError, IndexError):
            if (process / "comm").read_text() == "backstay-warm\n":
                total += int((process / "smaps_rollup").read_text().split("\nPss:")[1].split()[0]) * 1024
    return total


def faults_in_one_job(launcher: Launcher, rounds: int, number: int, patience: float) -> Figures:
    figures: Figures = defaultdict(list)
    with local_job(launcher, RANKS) as job:
        job.await_training(RANKS)
        time.sleep(SETTLING_SECONDS)
        figures["template"].append(template_bytes(job))
        for turn in range(rounds):
            time.sleep(SECONDS_BETWEEN_FAULTS if turn else 0)
            figures["recovery"].append(signal_a_rank(job, number, patience))
            if math.isinf(figures["recovery"][-1]):
                break
    return figures


def killed(launcher: Launcher, rounds: int) -> Figures:
    return faults_in_one_job(launcher, rounds, signal.SIGKILL, PATIENCE_SECONDS)


def stopped(launcher: Launcher, rounds: int) -> Figures:
    return faults_in_one_job(launcher, rounds, signal.SIGSTOP, PATIENCE_WITH_A_STOPPED_RANK)


def killed_early(launcher: Launcher) -> dict[str, float]:
    """At EARLY_SECONDS after the launch, or at the first step if that is later."""
    with local_job(launcher, RANKS) as job:
        figures = {"start": job.await_training(RANKS).ended - job.launched}
        time.sleep(max(0, job.launched + EARLY_SECONDS - time.monotonic()))
        figures["recovery"] = signal_a_rank(job, signal.SIGKILL, PATIENCE_SECONDS)
        figures["exit"] = job.finish() if math.isfinite(figures["recovery"]) else math.inf
    return figures


def why_no_hosts(with_etcd: bool) -> str:
    """Empty if they can be had."""
    if os.geteuid() != 0:
        return "it takes root"
    if not shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin"):
        return "ip is not installed; `make bench` installs it"
    if with_etcd and not shutil.which(
        "etcd", path=f"{REPOSITORY / 'build/etcd/usr/bin'}:{os.environ['PATH']}"
    ):
        return "etcd is not installed; `make bench` installs it"
    return ""


@contextlib.contextmanager
def new_hosts() -> Iterator[Any]:
    from hosts import Hosts
    from sandbox import Sandbox

    try:
        with contextlib.closing(Sandbox()) as box, contextlib.closing(Hosts(box)) as hosts:
            yield hosts
    except (AssertionError, subprocess.CalledProcessError) as error:
        raise BenchError(f"hosts: {error}") from error


def start_on_nodes(job: Job, hosts: Any, with_etcd: bool) -> None:
    backend, endpoint = ("etcd-v2", hosts.start_etcd("h5")) if with_etcd else ("c10d", NODES[0])
    flags = f"--nnodes=2:3 --rdzv-backend={backend} --rdzv-endpoint={endpoint} --rdzv-id=bench"
    flags += " --events=events.jsonl" if with_etcd else ""
    env = {"TMPDIR": str(job.folder), **job.launcher.env}
    for host in NODES:
        job.start(**hosts.enter(host, job.launcher.command(flags), env, job.folder))


def leader_of(job: Job) -> str:
    from run_jobs import events_in

    return str(events_in(job.folder / "events.jsonl", "attempt")[-1]["leader"])


def lost_node(launcher: Launcher, how: str, is_first: bool) -> float:
    """`how` is a method of Hosts. The first node is the one that leads, which takes etcd to survive."""
    assert launcher == BACKSTAY or not is_first
    with new_hosts() as hosts:
        job = Job(launcher, Path(tempfile.mkdtemp(dir=hosts.sandbox.root)))
        start_on_nodes(job, hosts, with_etcd=is_first)
        job.await_training(len(NODES))
        time.sleep(SECONDS_BETWEEN_FAULTS)
        victim, fault = leader_of(job) if is_first else NODES[-1], time.monotonic()
        getattr(hosts, how)(victim)
        seconds = recovery(job, fault, PATIENCE_SECONDS)
    for process in job.processes:  # which ended with their hosts
        process.wait()
    return seconds
