"""The launchers that are compared, and a job of run_training.py under one of them."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from measure import REPOSITORY, BenchError
from running import family_of, seconds_until

TRAINING = REPOSITORY / "bench/run_training.py"
START_SECONDS = 180
ENVIRONMENT = {
    "PATH": f"{REPOSITORY / '.venv/bin'}:{os.environ['PATH']}",
    "PYTHONPATH": str(REPOSITORY / "python"),
    "OMP_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class Launcher:
    name: str
    words: tuple[str, ...]
    env: dict[str, str] = field(default_factory=dict, compare=False)

    def command(self, flags: str, *arguments: str) -> list[str]:
        return [*self.words, "--max-restarts=100", *flags.split(), str(TRAINING), *arguments]


# Without this, a restart reads the last attempt's addresses and fails.
OWN_STORE = {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
BACKSTAY = Launcher("backstay", (str(REPOSITORY / "build/backstay"), "run"))
TORCHRUN = Launcher("torchrun", (str(REPOSITORY / ".venv/bin/torchrun"),), OWN_STORE)
FT_LAUNCHER = Launcher("ft_launcher", (str(REPOSITORY / "build/ft-launcher/bin/ft_launcher"),), OWN_STORE)


class Step(NamedTuple):
    """As one rank logged it. Times are by time.monotonic()."""

    rank: int
    size: int
    pid: int
    joined: float  # when that process joined its group
    number: int
    tick: int
    began: float
    ended: float


class Job:
    def __init__(self, launcher: Launcher, folder: Path) -> None:
        self.launcher, self.folder = launcher, folder
        self.launched = time.monotonic()
        self.processes: list[subprocess.Popen[bytes]] = []
        self._steps: list[Step] = []
        self._bytes_read = 0
        (folder / "steps.jsonl").touch()

    def start(self, args: list[str], env: dict[str, str]) -> None:
        with (self.folder / "output").open("a") as log:
            self.processes.append(
                subprocess.Popen(
                    args, env=env, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )
            )

    def steps(self) -> list[Step]:
        with (self.folder / "steps.jsonl").open("rb") as file:
            file.seek(self._bytes_read)
            for line in file.read().split(b"\n")[:-1]:
                self._bytes_read += len(line) + 1
                self._steps.append(Step(**json.loads(line)))
        return self._steps

    def has_ended(self) -> bool:
        return all(process.poll() is not None for process in self.processes)

    def await_step(self, is_wanted: Callable[[Step], bool], limit: float) -> Step | None:
        """The first such step. None if the limit passes or the launchers end."""

        def found() -> Step | None:
            return next((step for step in self.steps() if is_wanted(step)), None)

        # The times are the script's own, so looking seldom costs no precision and leaves it the cores.
        seconds_until(lambda: found() is not None or self.has_ended(), limit, pause=0.1)
        return found()

    def await_training(self, size: int) -> Step:
        if (first := self.await_step(lambda step: step.size == size, START_SECONDS)) is None:
            raise self.error("made no step")
        return first

    def pid_of(self, rank: int) -> int:
        seconds_until(lambda: any(step.rank == rank for step in self.steps()), 10)
        return next(step.pid for step in reversed(self.steps()) if step.rank == rank)

    def finish(self) -> float:
        """Returns the time from the last step to the launcher's exit."""
        (self.folder / "finish").touch()
        seconds_until(self.has_ended, START_SECONDS)
        if any(process.returncode != 0 for process in self.processes):
            raise self.error("did not finish")
        return time.monotonic() - self.steps()[-1].ended

    def error(self, what: str) -> BenchError:
        said = (self.folder / "output").read_text(errors="replace").strip().rpartition("\n")[2]
        return BenchError(f"{self.launcher.name} {what}: {said}")


def end(launcher: subprocess.Popen[bytes]) -> None:
    """torchrun would wait long for a stopped rank, and leaves its ranks behind if it is killed."""
    family = []
    for pid in family_of(launcher.pid) if launcher.poll() is None else ():
        with contextlib.suppress(ProcessLookupError):
            family.append(os.pidfd_open(pid))
    launcher.terminate()
    for number in (signal.SIGCONT, signal.SIGKILL):
        for member in family:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(member, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            launcher.wait(5)
    for member in family:
        os.close(member)


@contextlib.contextmanager
def local_job(launcher: Launcher, ranks: int, *arguments: str) -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        job = Job(launcher, Path(folder))
        env = {**os.environ, **ENVIRONMENT, "GLOO_SOCKET_IFNAME": "lo", "TMPDIR": folder, **launcher.env}
        job.start(
            launcher.command(f"--standalone --local-addr=localhost --nproc-per-node={ranks}", *arguments), env
        )
        try:
            yield job
        finally:
            end(job.processes[0])


def why_not_ft_launcher() -> str:
    """Empty if it trains."""
    if not os.path.exists(FT_LAUNCHER.words[0]):
        return "it is not installed; `make bench` installs it"
    try:
        with local_job(FT_LAUNCHER, 1) as job:
            job.await_training(1)
    except BenchError as error:
        return str(error)
    return ""
