"""Where cores, memory and PCI devices lie, from /sys and /proc under `root`. What cannot be read is empty."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

_NODES = "sys/devices/system/node"


def spelt(numbers: Iterable[int]) -> str:
    """As the kernel has a list: "0-3,8"."""
    runs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in run] for _, run in runs]
    return ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)


def cores_by_node(root: Path) -> dict[int, set[int]]:
    """Nodes that are memory alone are left out."""
    nodes = _numbers(_read(root / _NODES / "online"))
    return {
        node: cores for node in nodes if (cores := _numbers(_read(root / _NODES / f"node{node}/cpulist")))
    }


def allowed_cores(root: Path, pid: int | str) -> set[int]:
    return _listed_in_status(root, pid, "Cpus_allowed_list")


def allowed_memory(root: Path, pid: int | str) -> set[int]:
    with_memory = _numbers(_read(root / _NODES / "has_memory"))
    # A kernel without cpusets has no such line.
    return with_memory & (_listed_in_status(root, pid, "Mems_allowed_list") or with_memory)


def node_of_device(root: Path, address: str) -> int | None:
    text = _read(root / "sys/bus/pci/devices" / address / "numa_node")
    return int(text) if text.isdecimal() else None


def nearest(root: Path, node: int, choices: set[int]) -> int:
    """Of `choices`, which must not be empty."""
    online = sorted(_numbers(_read(root / _NODES / "online")))
    distances = dict(zip(online, map(int, re.findall(r"\d+", _read(root / _NODES / f"node{node}/distance")))))
    return min(choices, key=lambda choice: (choice != node, distances.get(choice, 255), choice))


def _listed_in_status(root: Path, pid: int | str, name: str) -> set[int]:
    found = re.search(rf"^{name}:(.*)$", _read(root / f"proc/{pid}/status"), re.MULTILINE)
    return _numbers(found[1]) if found else set()


def _numbers(text: str) -> set[int]:
    spans = re.findall(r"(\d+)(?:-(\d+))?", text)
    return {number for first, last in spans for number in range(int(first), int(last or first) + 1)}


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
