"""What monitoring adds to a step of 100 ms.

Two runs, one after the other, differ by more than that. So a job under backstay and one under torchrun run at
once, half a step apart: they never want the cores together, and a busy spell slows them alike. Each step is
compared with its neighbour in the other job. The median passes over costs that come only now and then, so
CPU time, which leaves out nothing, is given too.
"""

import contextlib
import math
import statistics
import time
from pathlib import Path

from measure import BenchError, Row
from run_launchers import BACKSTAY, TORCHRUN, Job, local_job
from running import family_of, seconds_until

RANKS = 2  # more would stand in line for the cores of a small machine
STEP_SECONDS = 0.1  # as in run_training.py
WARMING_SECONDS = 3
MAX_SHARE = 0.01


def cpu_seconds_of_thread(folder: Path) -> float:
    return int((folder / "schedstat").read_text().split()[0]) / 1e9


def cpu_seconds_of_process(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(pid) gives


def monitor_threads(pid: int) -> list[Path]:
    """The monitor has no name, but it alone blocks every signal."""

    def blocked(thread: Path) -> int:
        return int((thread / "status").read_text().split("SigBlk:")[1].split()[0], 16).bit_count()

    return [thread for thread in Path(f"/proc/{pid}/task").iterdir() if blocked(thread) > 50]


def cpu_seconds(job: Job) -> dict[str, float]:
    """So far: of the launcher, and of a mean rank's two threads."""
    ranks = [job.pid_of(rank) for rank in range(RANKS)]
    monitors = [thread for pid in ranks for thread in monitor_threads(pid)]
    if len(monitors) != (RANKS if job.launcher == BACKSTAY else 0):
        raise BenchError(f"{job.launcher.name}: {len(monitors)} monitor threads in {RANKS} ranks")
    return {
        "launcher": cpu_seconds_of_process(job.processes[0].pid),
        "main": sum(cpu_seconds_of_thread(Path(f"/proc/{pid}/task/{pid}")) for pid in ranks) / RANKS,
        "monitor": sum(map(cpu_seconds_of_thread, monitors)) / RANKS,
    }


def is_template_at_rest(job: Job) -> bool:
    """Its imports are a cost of the start, and would take cores from both jobs."""

    def used() -> dict[int, float]:
        seconds = {}
        for pid in family_of(job.processes[0].pid):
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text() == "backstay-warm\n":
                    seconds[pid] = cpu_seconds_of_process(pid)
        return seconds

    before = used()
    time.sleep(WARMING_SECONDS)
    return used() == before


def work_by_tick(job: Job, since: float) -> dict[int, float]:
    return {s.tick: s.ended - s.began for s in job.steps() if s.rank == 0 and s.began > since}


def median_with_interval(values: list[float]) -> tuple[float, float, float]:
    """The 95% interval by order statistics, which assumes no shape of the noise."""
    ordered = sorted(values)
    outside = max(0, int(len(ordered) / 2 - 0.98 * math.sqrt(len(ordered))))
    return statistics.median(ordered), ordered[outside], ordered[-1 - outside]


def wall_row(ours: dict[int, float], theirs: dict[int, float]) -> Row:
    shares = [(ours[tick] - theirs[tick]) / STEP_SECONDS for tick in ours.keys() & theirs.keys()]
    if not shares:
        raise BenchError("the two jobs made no steps side by side")
    median, low, high = median_with_interval(shares)
    measured = f"{median:+.2%} of the step (95%: {low:+.2%} to {high:+.2%}; {len(shares)} pairs)"
    return Row("monitoring: a step, beside torchrun's", measured, f"< {MAX_SHARE:.0%}", median < MAX_SHARE)


def cpu_rows(ours: dict[str, float], theirs: dict[str, float]) -> list[Row]:
    """Both give CPU seconds in a step. The sum is the cost if the monitor always held up the script."""
    share = (ours["main"] - theirs["main"] + ours["monitor"]) / STEP_SECONDS

    def both(part: str) -> str:
        return f"{ours[part] * 1000:.2f} ms against {theirs[part] * 1000:.2f} ms"

    return [
        Row("monitoring: CPU in a step, script's thread", both("main")),
        Row("monitoring: CPU in a step, monitor's thread", f"{ours['monitor'] * 1000:.2f} ms"),
        Row(
            "monitoring: CPU that a rank gains",
            f"{share:+.2%} of the step",
            f"< {MAX_SHARE:.0%}",
            share < MAX_SHARE,
        ),
        Row("monitoring: CPU in a step, launcher", both("launcher")),
    ]


def cpu_in_a_step(job: Job, before: dict[str, float], since: float) -> dict[str, float]:
    after, steps = cpu_seconds(job), len(work_by_tick(job, since))
    if not steps or len({step.pid for step in job.steps()}) != RANKS:
        raise job.error("did not train steadily")
    return {part: (after[part] - before[part]) / steps for part in after}


def measure(steps: int) -> list[Row]:
    with local_job(BACKSTAY, RANKS) as ours, local_job(TORCHRUN, RANKS, "--phase=0.5") as theirs:
        ours.await_training(RANKS)
        theirs.await_training(RANKS)
        seconds_until(lambda: is_template_at_rest(ours), 60)
        since, before = time.monotonic(), {job: cpu_seconds(job) for job in (ours, theirs)}
        time.sleep(steps * STEP_SECONDS)
        cpu = [cpu_in_a_step(job, before[job], since) for job in (ours, theirs)]
        return [wall_row(work_by_tick(ours, since), work_by_tick(theirs, since)), *cpu_rows(*cpu)]
