"""Plays the drill once, and gives the figures of its timeline. It takes root."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import REPOSITORY, BenchError, Row, report

TIMELINE = REPOSITORY / "build/drill/timeline.json"
MAX_SECONDS = 600
GOODPUT = [
    ("submission to the last step", "wall_s", "{:.1f} s"),
    ("  starting", "starting_s", "{:.1f} s"),
    ("  lost to the fault", "lost_s", "{:.1f} s"),
    ("steps redone", "steps_redone", "{}"),
    ("goodput from submission", "goodput", "{:.0%}"),
    ("goodput from the first step", "goodput_once_started", "{:.0%}"),
]


def rows_of(drill: Any) -> Iterator[Row]:
    if not drill["passed"]:
        raise BenchError("the drill failed; its logs are in build/drill")
    took = drill["took_s"]
    yield Row("the whole drill", f"{took:.0f} s", f"under {MAX_SECONDS} s", took < MAX_SECONDS)
    for moment in drill["timeline"]:
        if found := re.fullmatch(r"(.+), ([\d.]+ s after the fault)", moment["text"]):
            yield Row(found[1], found[2])
    goodput = drill["goodput"]
    yield Row(f"{goodput['steps']} steps", "backstay run, torchrun")
    for what, key, shape in GOODPUT:
        yield Row(what, ", ".join(shape.format(goodput[who][key]) for who in ("backstay", "torchrun")))


def measure_all(timeline: Path | None) -> Iterator[Row]:
    if timeline:
        yield from rows_of(json.loads(timeline.read_text()))
    elif os.geteuid() != 0:
        yield Row("the drill", "not measured: it takes root")
    elif subprocess.run([sys.executable, "-u", "tests/drill"], cwd=REPOSITORY).returncode == 0:
        yield from rows_of(json.loads(TIMELINE.read_text()))
    else:
        raise BenchError("the drill failed, as it says above")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timeline", type=Path, help="read this, of an earlier drill, and play none")
    timeline = parser.parse_args().timeline
    return report(lambda: measure_all(timeline))


if __name__ == "__main__":
    sys.exit(main())
