"""Trains a byte-level language model with DDP. Each step sees the same samples on any number of ranks."""

from __future__ import annotations

import argparse
import hashlib
import os
import signal
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import backstay
import torch
import torch.distributed as dist
from data import StepSampler, Windows, loader, read_text
from model import LanguageModel, summed_loss
from torch.nn.parallel import DistributedDataParallel

WARM_UP_STEPS = 20
EVALUATION_WINDOWS = 128


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--text", type=Path, nargs="+", default=[], help="files to learn; if none, Python's reference")
    add("--checkpoints", default="ckpt", help="a folder that all nodes share")
    add("--steps", type=positive, default=500, help="the last step")
    add("--batch", type=positive, default=24, help="samples in a step, over all ranks")
    add("--micro-batch", type=positive, default=8, help="the most samples in one forward pass")
    add("--context", type=positive, default=64, help="bytes in a sample")
    add("--width", type=positive, default=96, help="a multiple of 16")
    add("--layers", type=positive, default=3, help="transformer blocks")
    add("--learning-rate", type=float, default=3e-3, help="at its peak")
    add("--seed", type=int, default=0, help="of the weights and the data order")
    add("--loader-workers", type=int, default=0, help="processes that load data for each rank")
    add("--print-every", type=positive, default=10, help="steps")
    add("--evaluate-every", type=positive, default=100, help="steps")
    add("--save-every", type=positive, default=50, help="steps")
    return parser.parse_args()


def join_job() -> torch.device:
    if not torch.cuda.is_available():
        dist.init_process_group("gloo")
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    # A GPU repeats its arithmetic only if asked to.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    dist.init_process_group("nccl", device_id=device)
    return device


def say(line: str) -> None:
    if dist.get_rank() == 0:
        print(line, flush=True)


def mean_of_ranks(value: torch.Tensor) -> float:
    total = value.clone()
    dist.all_reduce(total)
    return float(total / dist.get_world_size())


def forward_and_backward(
    model: DistributedDataParallel, share: torch.Tensor, options: argparse.Namespace
) -> torch.Tensor:
    """Leaves the gradient of the global batch's loss, and returns this rank's part of that loss."""
    # DDP averages over ranks. With this weight each sample counts alike, however unequal the shares.
    weight = dist.get_world_size() / options.batch
    model.zero_grad()
    total = torch.zeros((), device=share.device)
    micro_batches = share.split(options.micro_batch)
    for micro_batch in micro_batches:
        with nullcontext() if micro_batch is micro_batches[-1] else model.no_sync():
            loss = summed_loss(model, micro_batch) * weight
            loss.backward()
        total += loss.detach()
    return total


def evaluate(model: LanguageModel, held_out: Windows, device: torch.device, micro_batch: int) -> float:
    offsets = [i * len(held_out) // EVALUATION_WINDOWS for i in range(EVALUATION_WINDOWS)]
    share = offsets[dist.get_rank() :: dist.get_world_size()]
    total = torch.zeros((), device=device)
    with torch.no_grad():
        for start in range(0, len(share), micro_batch):
            windows = torch.stack([held_out[offset] for offset in share[start : start + micro_batch]])
            total += summed_loss(model, windows.to(device))
    dist.all_reduce(total)
    return float(total) / EVALUATION_WINDOWS


def rate_factor(steps_done: int) -> float:
    """It does not depend on --steps, so a finished run can be made longer."""
    return min((steps_done + 1) / WARM_UP_STEPS, float((10 * WARM_UP_STEPS / (steps_done + 1)) ** 0.5), 1)


def train(model: LanguageModel, text: bytes, device: torch.device, options: argparse.Namespace) -> None:
    cut = len(text) * 9 // 10
    windows, held_out = Windows(text[:cut], options.context), Windows(text[cut:], options.context)
    # Otherwise DDP sorts its buckets anew after a process's first step, and a resumed run rounds differently.
    parallel = DistributedDataParallel(model, find_unused_parameters=True)
    optimizer = torch.optim.AdamW(model.parameters(), lr=options.learning_rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate_factor)
    state = {"model": model, "optimizer": optimizer, "schedule": schedule}
    rank, ranks = dist.get_rank(), dist.get_world_size()

    with backstay.Checkpointer(
        options.checkpoints, keep=3, every_steps=options.save_every, on_signal=signal.SIGTERM
    ) as ckpt:
        guard = backstay.Guard(parallel, optimizer, checkpointer=ckpt)
        steps = range((ckpt.load(state) or 0) + 1, options.steps + 1)
        say(f"starting at step {steps.start} with world size {ranks}")
        sampler = StepSampler(len(windows), options.batch, steps, seed=options.seed, rank=rank, ranks=ranks)
        for step, share in zip(steps, loader(windows, sampler, options.loader_workers)):
            loss = guard.run(step, partial(forward_and_backward, parallel, share.to(device), options))
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            if step % options.print_every == 0:
                say(f"step {step} loss {mean_of_ranks(loss):.6f}")
            if step % options.evaluate_every == 0:
                say(f"step {step} held-out loss {evaluate(model, held_out, device, options.micro_batch):.6f}")
            if step == options.steps:
                ckpt.save(step, state)
            else:
                ckpt.maybe_save(step, state, optimizer=optimizer)


def checksum(model: LanguageModel) -> str:
    weights = torch.nn.utils.parameters_to_vector(model.parameters())
    return hashlib.sha256(weights.detach().cpu().numpy().tobytes()).hexdigest()[:16]


def main() -> None:
    options = parse_options()
    text = read_text(options.text)
    device = join_job()
    torch.manual_seed(options.seed)
    model = LanguageModel(options.context, options.width, options.layers).to(device)
    train(model, text, device, options)
    if dist.get_rank() == 0:
        say(f"sample {model.write(b'The ', 200, options.seed).decode(errors='replace')!r}")
        say(f"weights {checksum(model)}")
    # Gloo resets its connections when a process ends, which a slower rank would take for a failure.
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
