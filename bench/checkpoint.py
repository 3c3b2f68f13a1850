"""Measures Checkpointer beside dcp.async_save with a kept DefaultStager, and beside memcpy and a plain write.

Exits 1 if a target is missed, and 2 if the benchmark could not be run. It needs the Python of .venv, five
times the largest state in memory, and four times on disk.
"""

import argparse
import contextlib
import ctypes
import os
import shutil
import statistics
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
import torch.distributed.checkpoint as dcp
from backstay import Checkpointer
from measure import BenchError, Row, forget_cached, progress, report
from torch.distributed.checkpoint.staging import DefaultStager, StagingOptions

MIB = 1 << 20
LAYERS = 32
BATCH = 64
MAX_PLAIN_PAUSE = 1.0
MAX_OVERLAPPED_PAUSE = 0.1
MAX_TIME_TO_DURABLE = 0.7
MAX_LOAD = 1.0
MAX_EXTRA_MEMORY = 1.05


class Job:
    """A stack of linear layers with AdamW, whose weights and moments together have the given size."""

    def __init__(self, size: int) -> None:
        width = round((size / 12 / LAYERS) ** 0.5)
        self.model = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(LAYERS)))
        self.optimizer = torch.optim.AdamW(self.model.parameters(), fused=True)
        self.state = {"model": self.model, "optimizer": self.optimizer}
        self._input = torch.randn(BATCH, width)
        self.step()
        moments = [tensor for state in self.optimizer.state.values() for tensor in state.values()]
        self.tensors = [*self.model.state_dict().values(), *moments]
        self.size: int = sum(tensor.nbytes for tensor in self.tensors)

    def step(self) -> float:
        """Returns how long the optimizer's hooks held it up."""
        self.optimizer.zero_grad(set_to_none=False)
        self.model(self._input).square().mean().backward()
        released: list[float] = []
        with self.optimizer.register_step_pre_hook(lambda *_: released.append(time.perf_counter())):
            start = time.perf_counter()
            self.optimizer.step()
        return released[0] - start


class Times:
    def __init__(self) -> None:
        self.all: dict[str, list[float]] = defaultdict(list)

    @contextlib.contextmanager
    def of(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.all[name].append(time.perf_counter() - start)

    def __getitem__(self, name: str) -> float:
        """The first round is left out: it allocates each side's buffers."""
        return statistics.median(self.all[name][1:])


def resident_bytes() -> int:
    """Of this process and its keeper, with what they share counted once."""
    children = [path.read_text() for path in Path("/proc/self/task").glob("*/children")]
    texts = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in ["self", *" ".join(children).split()]]
    return sum(int(text.split("\nPss:")[1].split()[0]) * 1024 for text in texts)


def measure_limits(job: Job, folder: Path, times: Times, rounds: int) -> None:
    copy = torch.zeros(job.size, dtype=torch.uint8)
    for _ in range(rounds):
        with times.of("memcpy"):
            address = copy.data_ptr()
            for tensor in job.tensors:
                ctypes.memmove(address, tensor.data_ptr(), tensor.nbytes)
                address += tensor.nbytes
        with times.of("write"), (folder / "plain").open("wb") as file:
            file.write(copy.numpy())
            file.flush()
            os.fsync(file.fileno())
        (folder / "plain").unlink()


def measure_our_saves(job: Job, ours: Checkpointer, step: int, times: Times) -> None:
    with times.of("our durable"):
        with times.of("our pause"):
            ours.save(step, job.state)
        ours.wait()
    with times.of("step"):
        job.step()
    with times.of("overlapped step"):
        with times.of("overlapped pause"):
            ours.save(step + 1, job.state, optimizer=job.optimizer)
        times.all["overlapped pause"][-1] += job.step()
    ours.wait()


def measure_saves(job: Job, folder: Path, times: Times, rounds: int) -> float:
    """Returns our extra memory. The two take turns, so a busy spell slows them alike."""
    stager = DefaultStager(StagingOptions(False, False, False, False))
    before, extra = resident_bytes(), 0
    with Checkpointer(folder / "ours") as ours, contextlib.closing(stager):
        for turn in range(rounds):
            for old in [*folder.glob("ours/gen-*/step-*"), *folder.glob("theirs")]:
                shutil.rmtree(old)
            os.sync()
            measure_our_saves(job, ours, 2 * turn, times)
            extra = extra or resident_bytes() - before
            with times.of("their durable"):
                with times.of("their pause"):
                    done = dcp.async_save(job.state, checkpoint_id=folder / "theirs", async_stager=stager)
                done.result()
    return extra / job.size


def measure_loads(job: Job, folder: Path, times: Times, rounds: int) -> None:
    def load_ours() -> None:
        with Checkpointer(folder / "ours", read_only=True) as ours:
            if ours.load(job.state) is None:
                raise BenchError("there was no checkpoint to load")

    loads: dict[str, Callable[[], Any]] = {
        "our": load_ours,
        "their": lambda: dcp.load(job.state, checkpoint_id=folder / "theirs"),
    }
    for _ in range(rounds):
        for whose, load in loads.items():
            forget_cached(folder)
            for cache in ("cold", "warm"):
                with times.of(f"{whose} {cache} load"):
                    load()


def rows_of(label: str, times: Times, extra_memory: float) -> list[Row]:
    def spell(name: str) -> str:
        return f"{times[name] * 1000:,.1f} ms"

    def ratio(what: str, ours: str, theirs: str, most: float | None = None) -> Row:
        share = times[ours] / times[theirs]
        measured = f"{spell(ours)} against {spell(theirs)}, {share:.2f}x"
        return Row(f"{label}: {what}", measured, f"<= {most}x" if most else "", share <= (most or share))

    memory = f"{extra_memory:.2f}x the state"
    return [
        Row(f"{label}: memcpy, one thread", spell("memcpy")),
        Row(f"{label}: plain write and sync", spell("write")),
        Row(f"{label}: the first pause, which allocates", f"{times.all['our pause'][0]:.2f} s"),
        ratio("pause", "our pause", "their pause", MAX_PLAIN_PAUSE),
        ratio("overlapped pause", "overlapped pause", "their pause", MAX_OVERLAPPED_PAUSE),
        ratio("a step with an overlapped save, and without", "overlapped step", "step"),
        ratio("time to durable", "our durable", "their durable", MAX_TIME_TO_DURABLE),
        ratio("load, cold", "our cold load", "their cold load", MAX_LOAD),
        ratio("load, again at once", "our warm load", "their warm load", MAX_LOAD),
        Row(f"{label}: extra memory", memory, f"<= {MAX_EXTRA_MEMORY}x", extra_memory <= MAX_EXTRA_MEMORY),
    ]


def measure(size_mib: int, where: str | None, rounds: int) -> list[Row]:
    progress(f"checkpoints of {size_mib} MiB")
    job, times = Job(size_mib * MIB), Times()
    with tempfile.TemporaryDirectory(dir=where) as folder:
        measure_limits(job, Path(folder), times, rounds)
        extra_memory = measure_saves(job, Path(folder), times, rounds)
        measure_loads(job, Path(folder), times, rounds)
    return rows_of(f"{size_mib} MiB", times, extra_memory)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[512, 4096], metavar="MIB")
    parser.add_argument("--rounds", type=int, default=5, help="after one to warm up")
    parser.add_argument("--folder", help="on the file system to measure; by default, the temporary one")
    given = parser.parse_args()
    warnings.filterwarnings("ignore", "torch.distributed is disabled")
    return report(
        lambda: (row for size in given.sizes for row in measure(size, given.folder, given.rounds + 1))
    )


if __name__ == "__main__":
    sys.exit(main())
