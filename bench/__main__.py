"""`make bench`: runs each part in turn, and keeps all that they print in build/bench/results.txt.

A run of every part begins that file anew, and a run of some adds to it. Exits 1 if a part missed a target or
failed. Each part's script has flags of its own.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from measure import REPOSITORY, TORCH_PYTHON

RESULTS = REPOSITORY / "build/bench/results.txt"
PATIENCE_SECONDS = 30 * 60  # for one part, so that a hang does not cost the others
CLEANING_SECONDS = 30


@dataclass(frozen=True)
class Part:
    name: str
    command: str
    small: str = ""  # the flags that --small adds
    python: str = sys.executable


SMALL_NODE = "--scrapes 1 --lines 1000"
# In the order of docs/performance.md.
PARTS = [
    Part("fleet", "fleet.py", "--hosts 90 --lines 20 --longer 2 --repeats 1 --drain-lines 500"),
    Part("digest", "digest.py", "--hosts 90"),
    Part("causes", "causes.py", "--seeds 5 --shuffles 2"),
    Part("html", "html_size.py", "--hosts 90"),
    Part("agent", "node.py", SMALL_NODE),
    Part("agent-dcgm", "node.py --dcgm", SMALL_NODE),
    Part("controller", "controller.py --only scale", "--nodes 100 --rounds 1"),
    Part("slurm", "controller.py --only slurm", "--burst 3"),
    Part("kubernetes", "controller.py --only kubernetes", "--burst 3"),
    Part("large-slurm", "controller.py --only large-slurm", "--nodes 100 --burst 3"),
    Part("hold", "hold.py"),
    Part("checkpoint", "checkpoint.py", "--sizes 16 --rounds 1", TORCH_PYTHON),
    Part("verify", "verify.py", "--size 16"),
    Part("replication", "replication.py", "--size 16"),
    Part("run", "run.py", "--rounds 1 --steps 20"),
    Part("guard", "guard.py", "--steps 3"),
    Part("drill", "drill.py"),
    Part("place", "place.py", "--draws 1"),
    Part("topology", "topology.py"),
    Part("plan", "plan.py", "--repeats 1"),
    Part("plan-trace", "plan_trace.py"),
]


def say(text: str) -> None:
    print(text, flush=True)
    with RESULTS.open("a") as results:
        print(text, file=results)


def relay(lines: Iterable[str]) -> None:
    for line in lines:
        say(line.rstrip("\n"))


def machine() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}"
    return f"{cores}, {memory / 1e9:.0f} GB of memory, load {os.getloadavg()[0]:.1f}"


def outcome_of(process: subprocess.Popen[str]) -> str:
    try:
        status = process.wait(PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)  # so that it ends what it started
        try:
            process.wait(CLEANING_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
        return "FAILED: out of time"
    return {0: "ok", 1: "MISSED a target"}.get(status, "FAILED")


def run_part(part: Part, is_small: bool) -> str:
    words = f"bench/{part.command} {part.small if is_small else ''}".split()
    say(f"\n== {part.name}: {' '.join(words)}")
    try:
        process = subprocess.Popen(
            [part.python, "-u", *words],
            cwd=REPOSITORY,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except OSError as error:
        return f"FAILED: {error}"
    # On a thread, since a process that a failed part leaves behind would keep the pipe open.
    reader = threading.Thread(target=relay, args=[process.stdout], daemon=True)
    reader.start()
    outcome = outcome_of(process)
    reader.join(5)
    return outcome


def parse_arguments() -> argparse.Namespace:
    names = [part.name for part in PARTS]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(names)}; by default, all")
    parser.add_argument("--skip", nargs="+", default=[], metavar="PART", help="leave these out")
    parser.add_argument("--small", action="store_true", help="only try the parts: the figures mean nothing")
    options = parser.parse_args()
    if unknown := [name for name in options.parts + options.skip if name not in names]:
        parser.error(f"there is no part {unknown[0]}; choose from {', '.join(names)}")
    return options


def main() -> int:
    options = parse_arguments()
    parts = [part for part in PARTS if part.name in (options.parts or [part.name])]
    parts = [part for part in parts if part.name not in options.skip]
    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    if parts == PARTS and not options.small:
        RESULTS.write_text("")
    say(f"{time.strftime('%F %T')}: {machine()}")
    if not os.environ.get("BACKSTAY_CORPUS"):
        say("BACKSTAY_CORPUS is not set, so what needs public data is not measured.")
    summary, outcomes = [], set()
    for part in parts:
        start = time.monotonic()
        outcomes.add(outcome := run_part(part, options.small))
        summary.append(f"{part.name:12} {time.monotonic() - start:4.0f} s  {outcome}")
        say(f"== {summary[-1]}")
    say("\n".join(["", *summary, f"All of this is in {RESULTS.relative_to(REPOSITORY)}."]))
    return 0 if outcomes <= {"ok"} else 1


if __name__ == "__main__":
    sys.exit(main())
