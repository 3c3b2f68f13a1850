"""Trainers for test_replication.py: `FOLDER LAST_STEP` trains, and `FOLDER` makes samples."""

import hashlib
import sys
import warnings
from pathlib import Path

import backstay
import torch
import torch.distributed.checkpoint as dcp


def train(folder, last):
    """Resumes, saves each fifth step, and prints where it began and a digest of the weights."""
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.Dropout(0.1), torch.nn.Linear(64, 1))
    optimizer = torch.optim.AdamW(model.parameters())
    state = {"model": model, "optimizer": optimizer, "random": backstay.RandomState()}
    with backstay.Checkpointer(folder) as checkpointer:
        first = checkpointer.load(state) or 0
        for step in range(first + 1, last + 1):
            batch = torch.randn(16, 32)
            optimizer.zero_grad()
            (model(batch) - batch.sum(1, keepdim=True)).square().mean().backward()
            optimizer.step()
            if step % 5 == 0:
                checkpointer.save(step, state)
    weights = torch.cat([parameter.detach().flatten() for parameter in model.parameters()])
    digest = hashlib.sha256(repr(weights.tolist()).encode()).hexdigest()
    print(first, digest)
    return digest


def save_large(folder, last):
    with backstay.Checkpointer(folder) as checkpointer:
        checkpointer.save(last, {"weights": torch.rand(6 << 20)})


def save_stock(folder, last):
    """For each step, a folder of it as DCP writes it, and a file."""
    warnings.simplefilter("ignore")
    for step in range(1, last + 1):
        state = {name: torch.full([1 << 16], float(step)) for name in "abc"}
        dcp.save(state, storage_writer=dcp.FileSystemWriter(folder / f"dcp{step}", thread_count=3))
        torch.save(state, folder / f"file{step}.pt")


def make_samples(folder):
    save_large(folder / "large", 100)
    save_stock(folder, 2)
    train(folder / "primary", 15)
    (folder / "uninterrupted").write_text(train(folder / "control", 30))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        make_samples(Path(sys.argv[1]))
    else:
        train(Path(sys.argv[1]), int(sys.argv[2]))
