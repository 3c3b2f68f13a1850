"""Times `place` on a large cluster. With BACKSTAY_CORPUS set, it also replays a public workload."""

import json
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import NO_CORPUS, BenchError, Row, best_of, corpus, new_parser, progress, report
from place_replay import replay_rows

from topology import nodes_json

NODES, JOB, LEAF, SPINE = 16_384, 2_048, 32, 16
TARGET_S = 1.0


def write_tree(path: Path) -> None:
    leaves = NODES // LEAF
    lines = [f"SwitchName=l{i} Nodes=n[{i * LEAF:05}-{(i + 1) * LEAF - 1:05}]" for i in range(leaves)]
    lines += [
        f"SwitchName=s{i} Switches=l[{i * SPINE}-{(i + 1) * SPINE - 1}]" for i in range(leaves // SPINE)
    ]
    path.write_text("\n".join([*lines, f"SwitchName=core Switches=s[0-{leaves // SPINE - 1}]", ""]))


def write_health(path: Path, speed: Callable[[random.Random], float], gpus: int = 0) -> None:
    """A third of the nodes is busy, and one in fifty each is quarantined or failed lately."""
    draw = random.Random(1)
    lines = ["host,gpu,state,speed,risk"]
    for node in range(NODES):
        state = draw.choices(["healthy", "busy", "quarantined"], [65, 33, 2])[0]
        risk = draw.choices(["low", "raised", "high"], [98, 1, 1])[0]
        lines += [f"n{node:05},{gpu},{state},{speed(draw):.3f},{risk}" for gpu in range(gpus) or [""]]
    path.write_text("\n".join(lines) + "\n")


def usual(draw: random.Random) -> float:
    return draw.uniform(0.45, 0.9) if draw.random() < 0.02 else draw.gauss(1, 0.02)


def speed_rows(backstay: str, folder: Path) -> list[Row]:
    write_tree(tree := folder / "topology.conf")
    write_health(folder / "nodes.csv", usual)
    write_health(folder / "gpus.csv", usual, gpus=8)
    write_health(folder / "spread.csv", lambda draw: draw.uniform(0.3, 0.92))
    (nodes := folder / "nodes.json").write_text(nodes_json())
    cases = {
        "a speed for each node": (tree, "nodes.csv", []),
        "speeds from 0.3 to 0.92": (tree, "spread.csv", []),
        "a speed for each of 131,072 GPUs": (tree, "gpus.csv", []),
        "four of those eight on each node": (tree, "gpus.csv", ["--gpus-per-node", "4"]),
        "a speed for each GPU, from Kubernetes JSON": (nodes, "gpus.csv", []),
    }
    base = [backstay, "place", "--nodes", str(JOB), "--json"]
    commands = [
        [*base, "--topology", str(network), "--health", str(folder / table), *more]
        for network, table, more in cases.values()
    ]
    runs = best_of(commands, 3)
    if any(len(set(json.loads(run.output)["nodes"])) != JOB for run in runs):
        raise BenchError(f"place did not give {JOB} nodes")
    return [
        Row(
            f"{JOB:,} of {NODES:,} nodes, {case}",
            f"{run.seconds:.2f} s, {run.peak_bytes / 1e6:.0f} MB",
            f"under {TARGET_S:.0f} s",
            run.seconds < TARGET_S,
        )
        for case, run in zip(cases, runs, strict=True)
    ]


def measure_all(backstay: str, folder: Path, draws: int) -> Iterator[Row]:
    progress("placing on a large cluster")
    yield from speed_rows(backstay, folder)
    if data := corpus():
        yield from replay_rows(backstay, data / "cluster", folder, draws)
    else:
        yield Row("replay of a workload", NO_CORPUS)


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("--draws", type=int, default=10, help="clusters on which the workload is replayed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        return report(lambda: measure_all(options.backstay, Path(folder), options.draws))


if __name__ == "__main__":
    sys.exit(main())
