"""The drill's job: a tiny DDP model that trains until the file `done` exists.

A step mostly waits, as a host does for its GPU, so that its pace does not depend on the machine's cores.
"""

import hashlib
import os
import socket
import sys
import time

import backstay
import torch
import torch.distributed as dist

STEP_SECONDS = 0.05
SAVE_EVERY = 50


def say(text):
    os.write(1, f"{text}\n".encode())


def digest(network):
    weights = torch.nn.utils.parameters_to_vector(network.parameters())
    return hashlib.sha256(weights.detach().numpy().tobytes()).hexdigest()[:16]


def is_over():
    seen = torch.tensor(int(os.path.exists("done")))
    dist.all_reduce(seen)
    return bool(seen)


start = "warm" if "torch._dynamo" in sys.modules else "cold"  # only a template imports that so early
dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(0)
network = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.Tanh(), torch.nn.Linear(64, 32))
model = torch.nn.parallel.DistributedDataParallel(network, find_unused_parameters=True)
optimizer = torch.optim.AdamW(model.parameters())
state = {"model": model, "optimizer": optimizer}
with backstay.Checkpointer(sys.argv[1], keep=3, every_steps=SAVE_EVERY) as ckpt:
    step = ckpt.load(state) or 0
    say(f"rank {rank} of 2 host {socket.gethostname()} {start} after {step} weights {digest(network)}")
    while not is_over():
        step += 1
        batch = torch.randn(8, 32, generator=torch.Generator().manual_seed(step * 100 + rank))
        model.zero_grad()
        loss = (model(batch) - batch.roll(1, 1)).square().mean()
        time.sleep(STEP_SECONDS)
        loss.backward()
        optimizer.step()
        if rank == 0:
            say(f"step {step} at {time.time():.3f} weights {digest(network)}")
        ckpt.maybe_save(step, state)
dist.barrier()
dist.destroy_process_group()
