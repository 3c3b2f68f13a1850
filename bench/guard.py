"""Measures what the Guard adds to a training step on the CPU, in one process and under DDP."""

import argparse
import json
import os
import sys

from measure import REPOSITORY, TORCH_PYTHON, Row, report, run

TORCHRUN = "-m torch.distributed.run --standalone --local-addr=localhost --nproc-per-node=2"
JOBS = {"one process": "", "DDP, two ranks": TORCHRUN}


def cost_row(job: str, steps: int) -> Row:
    command = [TORCH_PYTHON, *JOBS[job].split(), str(REPOSITORY / "bench/guard_training.py"), str(steps)]
    ms = {name: 1000 * seconds for name, seconds in json.loads(run(command).output.splitlines()[-1]).items()}
    step = f"step {ms['plain']:.0f} ms, with the Guard {ms['guarded']:.0f} ms"
    return Row(job, f"{step}, one comparison {ms['comparison']:.0f} ms")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50, help="with the Guard, and as many without")
    steps = parser.parse_args().steps
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    return report(lambda: (cost_row(job, steps) for job in JOBS))


if __name__ == "__main__":
    sys.exit(main())
