"""Runs a function as the ranks of a real Gloo job. They fork from a server that has imported PyTorch."""

import multiprocessing
import os
import pickle
import signal
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any, NamedTuple

import torch.distributed as dist

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        "torch._dynamo",
        "torch.distributed.fsdp",
        "torch.distributed.checkpoint",
        "backstay.dcp",
        "torch.distributed.optim",
        "pytest",
    ]
)


class Ended(NamedTuple):
    status: int  # negative for a signal
    value: Any = None
    error: str = ""  # the traceback


def _rank_main(scratch, rank, ranks, function, arguments):
    os.setsid()
    if ranks > 1:
        dist.init_process_group("gloo", init_method=f"file://{scratch}/store", rank=rank, world_size=ranks)
    try:
        ended = Ended(0, function(rank, *arguments))
    except SystemExit as exit:
        ended = Ended(exit.code, exit.__dict__)
    except BaseException:
        ended = Ended(1, error=traceback.format_exc())
    Path(scratch, str(rank)).write_bytes(pickle.dumps(ended))
    # Gloo resets its connections when a process ends, which a slower rank would take for a failure.
    while ended.status == 0 and not Path(scratch, "over").exists():
        time.sleep(0.01)
    os._exit(0)


def run_ranks(ranks, function, *arguments, seconds=90):
    """Calls function(rank, *arguments) in each, and returns how each ended. A hang fails the test."""
    with tempfile.TemporaryDirectory() as scratch:
        processes = [
            _context.Process(target=_rank_main, args=(scratch, rank, ranks, function, arguments))
            for rank in range(ranks)
        ]
        reports = [Path(scratch, str(rank)) for rank in range(ranks)]
        try:
            for process in processes:
                process.start()
            wait_until(
                lambda: all(r.exists() or not p.is_alive() for r, p in zip(reports, processes)), seconds
            )
            Path(scratch, "over").touch()
            for process in processes:
                process.join(10)
        finally:
            for process in processes:
                if process.is_alive():
                    process.kill()
        return [
            pickle.loads(r.read_bytes()) if r.exists() else Ended(p.exitcode)
            for r, p in zip(reports, processes)
        ]


def values_of_ranks(ranks, function, *arguments):
    """As run_ranks(), where all must succeed."""
    endings = run_ranks(ranks, function, *arguments)
    assert [ended.status for ended in endings] == [0] * ranks, "\n".join(ended.error for ended in endings)
    return [ended.value for ended in endings]


def die():
    """As a launcher ends a rank: with its whole process group."""
    os.killpg(0, signal.SIGKILL)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)


def keeper_of(folder):
    """The only one. Popen returns a moment before the kernel shows the new program's command line."""
    wait_until(lambda: keepers_of(folder))
    (keeper,) = keepers_of(folder)
    return keeper


def keepers_of(folder):
    """The ids of the keepers that run for that folder."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = path.read_bytes().split(b"\0")
        except OSError:
            continue
        if words[0].endswith(b"backstay-keeper") and os.fsencode(folder) in words:
            found.append(int(path.parent.name))
    return found
