"""A job to try faults on, with nothing but Python: python3 tiny_job.py FOLDER

Two ranks step together, 20 times a second. If one dies or hangs, both start again from the newest sound
checkpoint in FOLDER/checkpoints. FOLDER/steps counts the steps done.
"""

import hashlib
import itertools
import os
import select
import subprocess
import sys
import time
from pathlib import Path

RANKS = 2
STEP_SECONDS = 0.05
TIMEOUT_SECONDS = 5
STEPS_PER_SAVE = 20
FOLDER = Path(sys.argv[1])
CHECKPOINTS = FOLDER / "checkpoints"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def save(step: int) -> None:
    weights = os.urandom(512 << 10)
    partial = CHECKPOINTS / "next.partial"
    with partial.open("wb") as file:
        file.write(weights)
        time.sleep(STEP_SECONDS)  # a real one takes a while
        file.write(hashlib.sha256(weights).digest())
    partial.replace(CHECKPOINTS / f"step-{step:06}")
    for old in sorted(CHECKPOINTS.glob("step-*"))[:-3]:
        old.unlink()


def load() -> int:
    for path in sorted(CHECKPOINTS.glob("step-*"), reverse=True):
        saved = path.read_bytes()
        if hashlib.sha256(saved[:-32]).digest() == saved[-32:]:
            say(f"resumed from {path.name}")
            return int(path.name[len("step-") :])
        say(f"{path.name} is corrupt")
    return 0


def train(rank: int) -> None:
    for step in itertools.count(load() + 1 if rank == 0 else 1):
        if not os.read(0, 1):
            return
        time.sleep(STEP_SECONDS)
        if rank == 0 and step % STEPS_PER_SAVE == 0:
            try:
                save(step)
            except OSError as error:
                say(f"cannot save: {error}")
        os.write(1, b".")


def start(rank: int) -> "subprocess.Popen[bytes]":
    environment = {**os.environ, "RANK": str(rank)}
    words = [sys.executable, __file__, str(FOLDER), "--rank"]
    return subprocess.Popen(words, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def step_together(ranks: "list[subprocess.Popen[bytes]]") -> str:
    """What went wrong, if anything did."""
    for number, rank in enumerate(ranks):
        assert rank.stdin
        try:
            rank.stdin.write(b".")
        except BrokenPipeError:
            return f"rank {number} died"
    for number, rank in enumerate(ranks):
        assert rank.stdout
        if not select.select([rank.stdout], [], [], TIMEOUT_SECONDS)[0]:
            return f"rank {number} timed out"
        if not rank.stdout.read(1):
            return f"rank {number} died"
    return ""


def supervise() -> None:
    CHECKPOINTS.mkdir(parents=True, exist_ok=True)
    (CHECKPOINTS / ".backstay-chaos").touch()  # the folder opts in
    steps = 0
    while True:
        ranks = [start(rank) for rank in range(RANKS)]
        while not (trouble := step_together(ranks)):
            steps += 1
            (FOLDER / "steps.new").write_text(f"{steps}\n")
            (FOLDER / "steps.new").replace(FOLDER / "steps")
        say(f"{trouble}; restarting")
        for rank in ranks:
            rank.kill()
            rank.wait()
        time.sleep(2)  # as a real job takes time to start


if __name__ == "__main__":
    if "--rank" in sys.argv:
        train(int(os.environ["RANK"]))
    else:
        supervise()
