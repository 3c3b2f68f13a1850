"""A small job with what makes resuming hard: dropout, batch norm, tied weights, a schedule, shuffling."""

from functools import partial

import torch
from backstay import Checkpointer, RandomState
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.optim import AdamW
from torchdata.stateful_dataloader import StatefulDataLoader
from torchdata.stateful_dataloader.sampler import StatefulDistributedSampler

WORDS, WIDTH = 131, 72  # no world size divides the first


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(WORDS, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)
        self.norm = nn.BatchNorm1d(WIDTH)
        self.gain = nn.Parameter(torch.ones(2))  # fewer rows than ranks
        self.out = nn.Linear(WIDTH, WORDS, bias=False)
        self.out.weight = self.embed.weight

    def forward(self, words):
        hidden = self.down(self.up(self.embed(words)).relu())
        return self.out(nn.functional.dropout(self.norm(hidden), 0.2)) * self.gain.mean()


def runs_on_cpu(how):
    return how not in ("fsdp", "hsdp") or torch.__version__ >= "2.8"


def parallel(model, how, ranks):
    if how in ("ddp", "zero"):
        # Otherwise DDP sorts its buckets anew after a first step, so a restart adds in another order.
        return nn.parallel.DistributedDataParallel(model, find_unused_parameters=True)
    if how == "fsdp":
        return fully_shard(model, mesh=init_device_mesh("cpu", (ranks,)))
    if how == "hsdp":
        return fully_shard(
            model, mesh=init_device_mesh("cpu", (2, ranks // 2), mesh_dim_names=("copy", "shard"))
        )
    if how == "tensor":
        plan = {"up": ColwiseParallel(), "down": RowwiseParallel()}
        return parallelize_module(model, init_device_mesh("cpu", (ranks,)), plan)
    return model


class Job:
    def __init__(self, how="plain", seed=0):
        joined = torch.distributed.is_initialized()
        rank, ranks = (torch.distributed.get_rank(), torch.distributed.get_world_size()) if joined else (0, 1)
        torch.manual_seed(seed)
        self.model = parallel(Net(), how, ranks)
        kind = partial(ZeroRedundancyOptimizer, optimizer_class=AdamW) if how == "zero" else AdamW
        self.optimizer = kind(self.model.parameters(), lr=0.01)
        self.schedule = torch.optim.lr_scheduler.MultiStepLR(self.optimizer, [2, 5])
        if how == "tensor":  # all ranks work on the same batch
            rank, ranks = 0, 1
        torch.manual_seed(seed + 1000 + rank)
        words = list(range(WORDS)) * 4
        sampler = StatefulDistributedSampler(words, ranks, rank)
        self.loader = StatefulDataLoader(words, batch_size=8, sampler=sampler, generator=torch.Generator())
        self.batches = None
        self.state = {name: getattr(self, name) for name in ("model", "optimizer", "schedule", "loader")}
        self.state["random"] = RandomState()

    def step(self):
        self.batches = self.batches or iter(self.loader)
        words = next(self.batches)
        nn.functional.cross_entropy(self.model(words), (words + 1) % WORDS).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.schedule.step()

    def numbers(self, buffers=True):
        """Whole copies of the weights and the optimizer's state. With DTensors this is a collective."""
        model = getattr(self.model, "module", self.model)
        tensors = dict(model.state_dict() if buffers else model.named_parameters())
        for name, parameter in model.named_parameters():
            tensors.update(
                {f"{name}/{key}": item for key, item in self.optimizer.state.get(parameter, {}).items()}
            )
        return {
            name: (t.full_tensor() if isinstance(t, DTensor) else t).detach().clone()
            for name, t in tensors.items()
        }


def reloaded(folder, saved, fresh, **options):
    with Checkpointer(folder) as ckpt:
        ckpt.save(1, saved)
    with Checkpointer(folder) as ckpt:
        assert ckpt.load(fresh, **options) == 1
    return fresh


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


def flip_bit(path, at=0):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


def files_of(folder, step):
    return sorted(folder.glob(f"gen-*/step-{step:09}/*"))


def steps_on_disk(folder):
    return [int(path.name[5:]) for path in sorted(folder.glob("gen-*/step-*")) if not path.suffix]
