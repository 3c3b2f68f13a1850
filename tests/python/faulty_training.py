"""A DDP job for the tests of `backstay run`, which brings its own faults.

A fault is KIND@STEP:RANK, and happens once; with a "+" after it, in every attempt. RANK may be "all".
"""

import argparse
import ctypes
import hashlib
import os
import random
import signal
import socket
import sys
import threading
import time
from pathlib import Path

import backstay
import torch
import torch.distributed as dist

parser = argparse.ArgumentParser()
parser.add_argument("faults", nargs="*")
parser.add_argument("--steps", type=int, default=40)
parser.add_argument("--until", help="go on until this file exists")
parser.add_argument("--step-seconds", type=float, default=0.02)
parser.add_argument("--pause-seconds", type=float, default=10, help="of an evaluation and the like")
parser.add_argument("--uneven", action="store_true")
parser.add_argument("--slow", help="the rank, or the host, whose work takes 30% longer")
parser.add_argument("--slow-data", type=int)
parser.add_argument("--no-load", action="store_true")
parser.add_argument("--guard", action="store_true")
parser.add_argument("--file", help="what the fault `read` reads")
options = parser.parse_args()
HOST = os.environ.get("SLURMD_NODENAME") or socket.gethostname()


def say(text):
    os.write(1, f"{text}\n".encode())


def compute(seconds):
    deadline, block = time.thread_time() + seconds, torch.ones(64, 64)
    while time.thread_time() < deadline:
        block @ block


def evaluate():
    deadline = time.monotonic() + options.pause_seconds
    with torch.no_grad():
        while time.monotonic() < deadline:
            network(torch.randn(256, 32))


def deadlock():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire()


def fail(text):
    raise RuntimeError(text)


def linger():
    threading.Thread(target=time.sleep, args=[1000]).start()
    fail("and it does not end")


def flip():
    def once(gradient):
        hook.remove()
        wrong = gradient.clone()
        wrong.view(torch.int32).view(-1)[0] ^= 1 << 30
        return wrong

    hook = network[0].weight.register_hook(once)


FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "stop": lambda: os.kill(os.getpid(), signal.SIGSTOP),
    "segfault": lambda: ctypes.string_at(0),
    "exit": lambda: sys.exit(7),
    "quit": lambda: os._exit(0),
    "raise": lambda: fail("a bug"),
    "ecc": lambda: fail("CUDA error: uncorrectable ECC error encountered"),
    "linger": linger,
    "deadlock": deadlock,
    "flip": flip,
    "evaluate": evaluate,
    "gil": lambda: ctypes.PyDLL(None).sleep(int(options.pause_seconds)),
    "read": lambda: Path(options.file).read_bytes(),
}


def strike(step):
    for fault in options.faults:
        kind, _, when = fault.rstrip("+").partition("@")
        done = Path(f"struck-{fault}-{rank}")
        if when in (f"{step}:{rank}", f"{step}:all") and (fault.endswith("+") or not done.exists()):
            done.touch()
            say(f"fault {kind} rank {rank} host {HOST} at {time.time()}")
            FAULTS[kind]()


class Data(torch.utils.data.Dataset):
    def __getitem__(self, step):
        time.sleep(options.step_seconds if rank == options.slow_data else 0)
        return torch.randn(8, 32, generator=torch.Generator().manual_seed(step * 100 + rank))


def work(step, batch):
    seconds = options.step_seconds * (1.3 if options.slow in (str(rank), HOST) else 1)
    if options.uneven:  # by step, and by rank too
        seconds *= random.Random(step).choice([0.2, 1, 1, 5]) * random.uniform(0.3, 1.7)
    compute(seconds)
    model.zero_grad()
    loss = (model(batch) - batch.roll(1, 1)).square().mean()
    loss.backward()
    return loss


def is_over(step):
    if not options.until:
        return step >= options.steps
    seen = torch.tensor(int(os.path.exists(options.until)))
    dist.all_reduce(seen)
    return bool(seen)


dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(0)
network = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.Tanh(), torch.nn.Linear(64, 32))
model = torch.nn.parallel.DistributedDataParallel(network, find_unused_parameters=True)
optimizer = torch.optim.AdamW(model.parameters())
state = {"model": model, "optimizer": optimizer}
with backstay.Checkpointer("ckpt", keep=3) as ckpt:
    guard = backstay.Guard(model, optimizer, checkpointer=ckpt) if options.guard else None
    first = (0 if options.no_load else ckpt.load(state) or 0) + 1
    say(f"rank {rank} of {dist.get_world_size()} host {HOST} pid {os.getpid()} from {first}")
    steps = range(first, 10**9 if options.until else options.steps + 1)
    for step, batch in zip(steps, torch.utils.data.DataLoader(Data(), None, sampler=steps)):
        strike(step)
        guard.run(step, lambda: work(step, batch)) if guard else work(step, batch)  # noqa: B023
        optimizer.step()
        if rank == 0 and (step == first or step % 5 == 0):
            say(f"step {step} size {dist.get_world_size()} at {time.time()}{' first' * (step == first)}")
        if step % 5 == 0:
            ckpt.save(step, state)
        if is_over(step):
            break
weights = torch.nn.utils.parameters_to_vector(network.parameters()).detach().numpy().tobytes()
say(f"rank {rank} weights {hashlib.sha256(weights).hexdigest()[:16]}")
dist.barrier()
os._exit(0)  # Python's own end takes a second of each rank
