"""The job that bench/run.py launches: plain DDP, which knows nothing of its launcher.

A step begins on each tick of a 100 ms clock. The host is idle for most of it, as it is while a GPU works.
"""

import argparse
import json
import os
import time

import torch
import torch.distributed as dist

STEP_SECONDS = 0.1
STEPS_BETWEEN_CHECKPOINTS = 20
WIDTH = 128
CHECKPOINT = "checkpoint.pt"


def await_tick(phase: float) -> int:
    tick = int(time.monotonic() / STEP_SECONDS - phase) + 1
    time.sleep(max(0, (tick + phase) * STEP_SECONDS - time.monotonic()))
    return tick


def resume(model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> int:
    if not os.path.exists(CHECKPOINT):
        return 0
    state = torch.load(CHECKPOINT)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    return int(state["step"])


def save(model: torch.nn.Module, optimizer: torch.optim.Optimizer, step: int) -> None:
    if dist.get_rank() == 0:
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step}, "new.pt")
        os.replace("new.pt", CHECKPOINT)


def is_told_to_finish() -> bool:
    is_told = torch.tensor(int(os.path.exists("finish")))
    dist.broadcast(is_told, 0)
    return bool(is_told)


def train(phase: float) -> None:
    who = {"rank": dist.get_rank(), "size": dist.get_world_size(), "pid": os.getpid()}
    who["joined"] = time.monotonic()
    layers = [layer for _ in range(4) for layer in (torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU())]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer = torch.optim.AdamW(model.parameters())
    data = torch.utils.data.TensorDataset(torch.randn(4096, WIDTH), torch.randn(4096, WIDTH))
    loader = torch.utils.data.DataLoader(
        data, batch_size=16, sampler=torch.utils.data.DistributedSampler(data)
    )
    step = resume(model, optimizer)
    log = os.open("steps.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    tick, began = await_tick(phase), time.monotonic()
    while True:
        for inputs, targets in loader:
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(inputs), targets).backward()
            optimizer.step()
            step += 1
            line = {**who, "number": step, "tick": tick, "began": began, "ended": time.monotonic()}
            os.write(log, json.dumps(line).encode() + b"\n")
            if step % STEPS_BETWEEN_CHECKPOINTS == 0:
                save(model, optimizer, step)
                if is_told_to_finish():
                    return
            tick, began = await_tick(phase), time.monotonic()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phase", type=float, default=0, help="delays the ticks by this share of a step")
    dist.init_process_group("gloo")
    train(parser.parse_args().phase)
    dist.destroy_process_group()
