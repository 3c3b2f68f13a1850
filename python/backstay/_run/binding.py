"""Chooses the cores and the memory nearest each worker's GPU. _worker/bind.py applies the choice."""

from __future__ import annotations

import importlib.util
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import numa
from .programs import output_of

_DRIVER_SECONDS = 20.0  # without persistence mode, it starts every GPU first
_FEWEST_CORES = 2  # one for the training loop, and one for NCCL's threads and the data loader
_AMPLE_CORES = 8


@dataclass(frozen=True)
class Place:
    cores: tuple[int, ...]
    memory_node: int
    gpu: str  # its PCI address: "0000:9b:00.0"


def places(local_ranks: Sequence[int], tasks_on_node: int, root: Path = Path("/")) -> dict[int, Place]:
    """For those of this launcher's workers that gain by it. `tasks_on_node` counts this node's launchers."""
    cores_of = numa.cores_by_node(root)
    allowed, memory = numa.allowed_cores(root, "self"), numa.allowed_memory(root, "self")
    if len(cores_of) < 2 or not memory:
        return {}
    gpus = _visible_gpus()
    homes = {gpu: numa.node_of_device(root, gpu) for gpu in gpus}
    if len(local_ranks) == 1 and tasks_on_node <= 1 and len(set(homes.values())) > 1:
        return {}  # a lone worker may well use them all
    gpu_of = _gpu_of_each_worker(local_ranks, tasks_on_node, gpus)
    sharers = Counter(homes[gpu] for gpu in gpu_of.values())
    chosen = {}
    for rank in local_ranks:
        if rank not in gpu_of or (node := homes[gpu_of[rank]]) is None:
            continue
        near = cores_of.get(node, set()) & allowed
        if near and _is_enough(len(near) / sharers[node], unbound=len(allowed) / len(gpu_of)):
            chosen[rank] = Place(tuple(sorted(near)), numa.nearest(root, node, memory), gpu_of[rank])
    return chosen


def _gpu_of_each_worker(local_ranks: Sequence[int], tasks_on_node: int, gpus: list[str]) -> dict[int, str]:
    """With the workers of other launchers, where they see the same GPUs and may share our cores."""
    if len(gpus) == 1:  # as under `srun --gpus-per-task 1`
        return dict.fromkeys(local_ranks, gpus[0])
    ranks = {*local_ranks, *range(tasks_on_node)}
    return {rank: gpu for rank, gpu in enumerate(gpus) if rank in ranks}


def _is_enough(cores: float, unbound: float) -> bool:
    """Both are one worker's share. A starved data loader costs more than far memory does."""
    return cores >= min(unbound, _AMPLE_CORES, max(_FEWEST_CORES, unbound / 2))


def _visible_gpus() -> list[str]:
    torch = importlib.util.find_spec("torch")
    libraries = Path(torch.origin).with_name("lib") if torch and torch.origin else Path("/")
    program = Path(__file__).with_name("list_gpus.py")
    done = output_of([sys.executable, "-I", "-S", str(program), str(libraries)], _DRIVER_SECONDS)
    if done.status != 0:
        return []
    found = re.findall(r"^([0-9a-f]+):([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])$", done.output.lower(), re.MULTILINE)
    return [f"{int(domain, 16):04x}:{rest}" for domain, rest in found]
