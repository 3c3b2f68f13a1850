"""Measures how long `backstay topology` takes over 16,384 nodes in each format.

Exits 1 if a target is missed, and 2 if the benchmark could not be run.
"""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from measure import Row, best_of, report

BACKSTAY = str(Path(__file__).resolve().parents[1] / "build/backstay")
NODES = 16_384
UNIT = 32  # nodes under one leaf
POD = 32  # units under one group of spines
RAILS = 8
UNITS = NODES // UNIT


def slurm_conf() -> str:
    lines = [f"SwitchName=leaf{u} Nodes=n[{u * UNIT}-{(u + 1) * UNIT - 1}]" for u in range(UNITS)]
    lines += [f"SwitchName=pod{u // POD} Switches=leaf[{u}-{u + POD - 1}]" for u in range(0, UNITS, POD)]
    return "\n".join([*lines, f"SwitchName=core Switches=pod[0-{UNITS // POD - 1}]\n"])


def ibnetdiscover() -> str:
    """A fat tree of three levels that does not block, with every cable listed from both ends."""
    guids: dict[str, str] = {}
    ports: dict[str, list[str]] = defaultdict(list)

    def device(name: str) -> str:
        return guids.setdefault(
            name, f'"{"H" if name[0] == "n" else "S"}-{0x2C5EAB0300000000 + len(guids):x}"'
        )

    def cable(a: str, b: str) -> None:
        for near, far in (a, b), (b, a):
            ports[near].append(f'[{len(ports[near]) + 1}]\t{device(far)}[1]\t\t# "{far}" lid 1000 4xNDR\n')

    for node in range(NODES):
        unit, port = divmod(node, UNIT)
        for rail in range(RAILS):
            leaf = f"MF0;leaf-{unit}-{rail}:MQM9701/U1"
            spine = f"MF0;spine-{unit // POD}-{rail}-{port}:MQM9701/U1"
            cable(f"n{node} mlx5_{rail}", leaf)
            cable(leaf, spine)
            cable(spine, f"MF0;core-{rail}-{port}-{unit % 8}:MQM9701/U1")
    start = "\nvendid=0x2c9\ndevid=0x1021\nsysimgguid=0xe09d730300156ff6\ncaguid=0xe09d730300156ff6\n"
    return "".join(
        f'{start}{"Ca" if name[0] == "n" else "Switch"}\t64 {device(name)}\t\t# "{name}"\n{"".join(lines)}'
        for name, lines in ports.items()
    )


def node_object(node: int) -> dict[str, Any]:
    labels = {f"feature.node.kubernetes.io/cpu-cpuid.FLAG{i}": "true" for i in range(80)}
    for key, size in ("leaf", UNIT), ("spine", UNIT * POD), ("accelerator", 16):
        labels[f"network.topology.nvidia.com/{key}"] = f"{key}{node // size}"
    images = [{"names": [f"example.org/image{i}@sha256:{i:064x}"], "sizeBytes": i} for i in range(40)]
    status = {"conditions": [{"status": "True", "type": "Ready"}], "images": images}
    return {"kind": "Node", "metadata": {"labels": labels, "name": f"n{node:05}"}, "status": status}


def nodes_json() -> str:
    return '{"items": [' + ",\n".join(json.dumps(node_object(n), indent=3) for n in range(NODES)) + "]}"


def yaml_of(value: Any, indent: str) -> str:
    if isinstance(value, dict):
        return "".join(f"\n{indent}{key}:{yaml_of(item, indent + '  ')}" for key, item in value.items())
    if isinstance(value, list):
        return "".join(f"\n{indent[2:]}- {yaml_of(item, indent).lstrip()}" for item in value)
    return f" {json.dumps(value)}"


def nodes_yaml() -> str:
    return "items:" + "".join(yaml_of([node_object(n)], "  ") for n in range(NODES))


def measure() -> list[Row]:
    rows = []
    for make, most_seconds in (
        (slurm_conf, 0.1),
        (ibnetdiscover, 1.0),
        (nodes_json, 1.0),
        (nodes_yaml, 1.0),
    ):
        with tempfile.NamedTemporaryFile("w") as file:
            size = file.write(make())
            file.flush()
            (run,) = best_of([[BACKSTAY, "topology", file.name]], 3)
        right = run.output.startswith(
            b"16,384 nodes in 1,024" if "nodes" in make.__name__ else b"16,384 nodes in 512"
        )
        rows.append(
            Row(
                f"{make.__name__}, {size / 1e6:.2f} MB",
                f"{run.seconds:.3f} s, {run.peak_bytes / 1e6:.0f} MB",
                f"{most_seconds} s",
                right and run.seconds < most_seconds,
            )
        )
    return rows


if __name__ == "__main__":
    sys.exit(report(measure))
