"""Measures `backstay controller`: its cost with a large fleet, and how soon a fault takes a node out.

Exits 1 if a target is missed, and 2 if the benchmark could not be run. Slurm and Kubernetes are the real
daemons, which need root and what `make test-cluster` installs; one that is not there is left out.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from controller_agents import REPORT_SECONDS
from controller_large import large_rows
from controller_reaction import nodes_needed, reaction_rows
from controller_scale import scale_rows
from measure import BenchError, Row, new_parser, progress, report
from testbeds import testbed, why_not

SCHEDULERS = ["slurm", "kubernetes"]


def parse_arguments() -> argparse.Namespace:
    parser = new_parser(__doc__)
    parser.add_argument("--stand-ins", type=Path, default=Path("build/stand_ins"), help="NVML's stand-in")
    parser.add_argument("--peer", default="prometheus-node-exporter", help="left out if it is not there")
    parser.add_argument("--only", choices=["scale", *SCHEDULERS, "large-slurm"], help="one part")
    parser.add_argument(
        "--nodes", type=int, default=10_000, help="simulated agents, or nodes of the large Slurm"
    )
    parser.add_argument(
        "--rounds", type=int, default=2, help=f"of {REPORT_SECONDS} s, after the one that enrols"
    )
    parser.add_argument("--scheduler", choices=[*SCHEDULERS, "none"], default="slurm", help="of those nodes")
    parser.add_argument("--burst", type=int, default=150, help="nodes that are taken out together")
    options = parser.parse_args()
    if min(options.nodes, options.rounds, options.burst) < 1 or options.nodes > 20_000:
        parser.error("each number must be at least 1, and --nodes at most 20,000")
    return options


def measure_scale(options: argparse.Namespace, backstay: str, folder: Path) -> list[Row]:
    scheduler = "none" if why_not(options.scheduler) else options.scheduler
    progress(f"{options.nodes:,} nodes; scheduler: {scheduler}")
    with testbed(scheduler, options.nodes, folder) as bed:
        return scale_rows(backstay, bed, options.nodes, options.rounds, shutil.which(options.peer))


def measure_reaction(options: argparse.Namespace, backstay: str, folder: Path, scheduler: str) -> list[Row]:
    if why := why_not(scheduler):
        return [Row(f"{scheduler}: Xid 79 to out", f"not measured: {why}")]
    if not (options.stand_ins / "libnvidia-ml.so.1").exists():
        raise BenchError(f"{options.stand_ins}: no stand-in for NVML; `make bench` builds it")
    with testbed(scheduler, nodes_needed(options.burst), folder) as bed:
        return reaction_rows(backstay, options.stand_ins.resolve(), bed, options.burst)


def measure_large_slurm(options: argparse.Namespace, backstay: str, folder: Path) -> Iterator[Row]:
    if why := why_not("slurm"):
        yield Row("a large Slurm", f"not measured: {why}")
        return
    if options.nodes <= 2 * options.burst:
        raise BenchError("a large Slurm needs --nodes of more than twice --burst")
    with testbed("slurm", options.nodes, folder) as bed:
        yield from large_rows(backstay, bed, options.nodes, options.burst)


def measure_all(options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    backstay = str(Path(shutil.which(options.backstay) or options.backstay).absolute())
    if options.only in (None, "scale"):
        yield from measure_scale(options, backstay, folder)
    for scheduler in SCHEDULERS:
        if options.only in (None, scheduler):
            yield from measure_reaction(options, backstay, folder, scheduler)
    if options.only in (None, "large-slurm"):
        yield from measure_large_slurm(options, backstay, folder)


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        return report(lambda: measure_all(options, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
