"""The script that test_run.py launches. It trains until the file `finish` exists, and notes what the tests
check in notes.jsonl."""

import argparse
import collections
import importlib
import json
import os
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist

WIDTH = 256
BACKEND = "nccl"
CALIBRATION_CYCLES = 200_000_000
STEPS_AHEAD = 8  # as a script that logs its loss now and then
STEPS_TO_COMPARE = 60
HANG_STEP = 20


def note(kind, **details):
    with open("notes.jsonl", "a") as file:
        file.write(json.dumps({"is": kind, "rank": RANK, "attempt": ATTEMPT, **details}) + "\n")


def cycles_a_second():
    """The last of several, when the clocks are up."""
    for _ in range(5):
        torch.cuda.synchronize()
        start = time.perf_counter()
        torch.cuda._sleep(CALIBRATION_CYCLES)
        torch.cuda.synchronize()
    return CALIBRATION_CYCLES / (time.perf_counter() - start)


class Batches(torch.utils.data.IterableDataset):
    def __init__(self, seconds, batch):
        self.seconds, self.batch = seconds, batch

    def __iter__(self):
        while True:
            time.sleep(self.seconds)
            yield self.batch


def graphed(work, optimizer):
    """PyTorch's recipe: a few steps on a side stream, and then the capture."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            work()
            optimizer.step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def make_step(given, model, batch):
    optimizer = torch.optim.AdamW(model.parameters(), fused=True, capturable=given.mode == "whole-graph")
    if dist.get_world_size() > 1:
        model = torch.nn.parallel.DistributedDataParallel(model)
    if given.mode == "compiled":
        model = torch.compile(model, backend="cudagraphs", fullgraph=True)  # which needs no C compiler

    def gradients():
        optimizer.zero_grad()
        model(batch).square().mean().backward()

    def whole():
        gradients()
        optimizer.step()

    if given.mode == "whole-graph":
        return [graphed(whole, optimizer)]
    return [graphed(gradients, optimizer) if given.mode == "graph" else gradients, optimizer.step]


def is_told_to_finish(device):
    is_told = torch.tensor(int(os.path.exists("finish")), device=device)
    dist.all_reduce(is_told)
    return bool(is_told)


def train(given, device):
    torch.manual_seed(0)
    layers = torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU(), torch.nn.Linear(WIDTH, WIDTH)
    model, batch = torch.nn.Sequential(*layers).to(device), torch.randn(16, WIDTH, device=device)
    cycles = int(cycles_a_second() * given.gpu_seconds * (1.3 if given.slow_rank == RANK else 1))
    parts, unfinished = make_step(given, model, batch), collections.deque()
    loader = torch.utils.data.DataLoader(Batches(given.data_seconds, batch), batch_size=None)
    for step, _ in enumerate(loader, 1):
        if (step, RANK, ATTEMPT) == (HANG_STEP, given.hung_rank, 0):
            threading.Event().wait()
        torch.cuda._sleep(cycles)
        for part in parts:
            part()
        unfinished.append(torch.cuda.Event())
        unfinished[-1].record()
        if step == STEPS_TO_COMPARE:
            ahead = sum(not event.query() for event in unfinished)
            note("trained", ahead=ahead, weights=model[0].weight.double().sum().item())
        if len(unfinished) > given.steps_ahead:
            unfinished.popleft().synchronize()
        if step % STEPS_TO_COMPARE == 0 and is_told_to_finish(device):
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=["eager", "graph", "whole-graph", "compiled"], default="eager")
    parser.add_argument("--gpu-seconds", type=float, default=0.02)
    parser.add_argument("--data-seconds", type=float, default=0)
    parser.add_argument("--steps-ahead", type=int, default=STEPS_AHEAD)
    parser.add_argument("--slow-rank", type=int)
    parser.add_argument("--hung-rank", type=int)
    parser.add_argument("--package", help="to import first")
    given = parser.parse_args()
    if given.package:
        importlib.import_module(given.package)
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group(BACKEND)
    dist.all_reduce(torch.ones(1, device=device))
    # A new process has the flag PF_FORKNOEXEC cleared by its exec.
    is_fork = bool(int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[6]) & 0x40)
    note("began", pid=os.getpid(), is_fork=is_fork, drawn=torch.rand(4, device=device).tolist())
    train(given, device)
    dist.destroy_process_group()


if __name__ == "__main__":
    RANK, ATTEMPT = int(os.environ["RANK"]), int(os.environ["TORCHELASTIC_RESTART_COUNT"])
    main()
