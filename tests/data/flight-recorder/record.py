"""Record the dumps in this folder from real Gloo jobs on loopback: python record.py FOLDER."""

import datetime
import os
import pathlib
import sys
import tempfile
import time
from collections.abc import Callable

import torch  # type: ignore[import-not-found]
import torch.distributed as dist  # type: ignore[import-not-found]

RANKS = 4
TIMEOUT = datetime.timedelta(seconds=4)


def healthy(rank: int) -> None:
    dist.broadcast(torch.full((4,), rank), src=0)


def lagging(rank: int) -> None:
    """Rank 1 never joins, but still writes its dump."""
    if rank == 1:
        time.sleep(TIMEOUT.seconds + 2)
    else:
        dist.all_reduce(torch.ones(8))


def mismatch(rank: int) -> None:
    """Rank 3 issues another collective than the rest."""
    if rank == 3:
        dist.broadcast(torch.ones(2), src=0)
    else:
        dist.all_reduce(torch.ones(8))


def chain(rank: int) -> None:
    """Rank 2 hangs and writes no dump. Rank 3 waits for it in their pair, and the others for both."""
    pair = [dist.new_group(ranks, timeout=TIMEOUT) for ranks in ([0, 1], [2, 3])][rank // 2]
    dist.all_reduce(torch.ones(8), group=pair)
    if rank == 2:
        time.sleep(TIMEOUT.seconds + 2)
        os._exit(0)
    dist.all_reduce(torch.ones(8), group=pair)
    dist.all_reduce(torch.ones(8))


def run(rank: int, scenario: Callable[[int], None], store: str, folder: pathlib.Path) -> None:
    dist.init_process_group("gloo", f"file://{store}", timeout=TIMEOUT * 8, world_size=RANKS, rank=rank)
    dist.barrier()
    dist.distributed_c10d._set_pg_timeout(TIMEOUT)
    dist.all_reduce(torch.ones(8))
    try:
        scenario(rank)
    except RuntimeError as error:
        print(scenario.__name__, rank, error)
    time.sleep(0.5)  # Gloo retires an entry after it wakes the caller
    recorder = torch._C._distributed_c10d
    (folder / f"trace_rank_{rank}").write_bytes(recorder._dump_fr_trace())
    if scenario is lagging:
        (folder.parent / "lagging-json").mkdir(exist_ok=True)
        (folder.parent / f"lagging-json/rank_{rank}.json").write_bytes(recorder._dump_fr_trace_json())
    os._exit(0)


if __name__ == "__main__":
    os.environ.update(TORCH_FR_BUFFER_SIZE="16", GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    for each in (healthy, lagging, mismatch, chain):
        out = pathlib.Path(sys.argv[1]) / each.__name__
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            torch.multiprocessing.start_processes(
                run, (each, f"{scratch}/store", out), RANKS, start_method="fork"
            )
