"""The job that bench/guard.py launches: it takes steps with and without the Guard in turn, and times them."""

import argparse
import functools
import json
import os
import statistics
import time

import torch
import torch.distributed as dist
from backstay import Guard
from torch import nn

WIDTH = 256  # also the number of different tokens
BATCH = (4, 64)
WARMING_STEPS = 12  # by then the Guard knows what a spike is, and looks for one
COMPARISONS = 9


def new_model() -> nn.Module:
    torch.manual_seed(0)
    layers = [
        nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True, norm_first=True) for _ in range(4)
    ]
    model = nn.Sequential(nn.Embedding(WIDTH, WIDTH), *layers, nn.Linear(WIDTH, WIDTH))
    return nn.parallel.DistributedDataParallel(model) if dist.is_initialized() else model


def forward_and_back(model: nn.Module, tokens: torch.Tensor) -> torch.Tensor:
    loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), ((tokens * 7 + 1) % WIDTH).flatten())
    loss.backward()
    return loss


def median_times(steps: int, rank: int) -> dict[str, float]:
    model = new_model()
    optimizer = torch.optim.AdamW(model.parameters())
    guard = Guard(model, optimizer)
    torch.manual_seed(rank)
    times: dict[str, list[float]] = {"plain": [], "guarded": [], "comparison": []}
    for step in range(1, WARMING_STEPS + 2 * steps + 1):
        work = functools.partial(forward_and_back, model, torch.randint(WIDTH, BATCH))
        start = time.perf_counter()
        if step % 2:
            guard.run(step, work)
        else:
            work()
        optimizer.step()
        optimizer.zero_grad()
        if step > WARMING_STEPS:
            times["guarded" if step % 2 else "plain"].append(time.perf_counter() - start)
    for _ in range(COMPARISONS):
        start = time.perf_counter()
        guard.compare()
        times["comparison"].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=int, help="of each kind")
    steps, rank = parser.parse_args().steps, int(os.environ.get("RANK", 0))
    torch.set_num_threads(1)
    if "RANK" in os.environ:
        dist.init_process_group("gloo")
    medians = median_times(steps, rank)
    if rank == 0:
        print(json.dumps(medians))
    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
