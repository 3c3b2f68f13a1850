"""Wall time and peak memory of a command, and the table that reports them."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
TORCH_PYTHON = str(REPOSITORY / ".venv/bin/python")
NO_CORPUS = "not measured: BACKSTAY_CORPUS is not set"
# A child's peak memory starts at its parent's. This script holds Drain3 and its samples, so commands are
# started by a fresh interpreter of a few MB, which also leaves its own start-up out of the time.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - start, usage.ru_maxrss * 1024, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class BenchError(Exception):
    """The benchmark could not be run, which is not the same as a missed target."""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    output: bytes


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    target: str = ""
    met: bool = True


def new_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--backstay", default="build/backstay", help="the program to measure")
    return parser


def corpus() -> Path | None:
    folder = os.environ.get("BACKSTAY_CORPUS")
    return Path(folder) if folder else None


def forget_cached(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run(command: list[str]) -> Run:
    with tempfile.NamedTemporaryFile() as report:
        launch = [sys.executable, "-I", "-S", "-c", LAUNCHER, report.name, *command]
        done = subprocess.run(launch, capture_output=True)
        if done.returncode != 0:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise BenchError(f"{' '.join(command)}: exit {done.returncode}: {said}")
        seconds, peak = Path(report.name).read_text().split()
    return Run(float(seconds), int(peak), done.stdout)


def best_of(commands: list[list[str]], repeats: int) -> list[Run]:
    """Each command's shortest time and largest peak. They take turns, so a busy spell slows them alike."""
    rounds = [[run(command) for command in commands] for _ in range(repeats)]
    return [
        Run(min(r.seconds for r in runs), max(r.peak_bytes for r in runs), runs[0].output)
        for runs in zip(*rounds, strict=True)
    ]


def progress(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr)


def print_table(rows: list[Row]) -> None:
    cells = [("", "measured", "target", "")]
    cells += [(r.what, r.measured, r.target, ("ok" if r.met else "MISSED") if r.target else "") for r in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def report(measure: Callable[[], Iterable[Row]]) -> int:
    """Prints the rows that came. Returns the exit status: 1 if a target is missed, and 2 after a failure."""
    rows: list[Row] = []
    try:
        rows += measure()
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except Exception:
        traceback.print_exc()  # Python's own status for it would pass for a missed target
        return 2
    finally:
        if rows:
            print_table(rows)
    return 0 if all(row.met for row in rows) else 1
