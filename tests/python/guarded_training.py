"""A small job under a Guard, in which a chosen fault strikes the last rank."""

import contextlib
import math
import warnings

import torch
import torch.distributed as dist
from backstay import Guard, WrongNumbers, _notes
from torch import nn
from torch.distributed.tensor import DTensor
from training import parallel

BAD_STEP = 8


def local(tensor):
    return tensor.to_local() if isinstance(tensor, DTensor) else tensor


def flip(tensor, bit=30):
    """Of the element whose magnitude is the median. Returns the factor by which that has changed."""
    flat = local(tensor.detach()).view(-1)
    at = flat.abs().argsort()[len(flat) // 2]
    before = float(flat[at])
    flat.view(torch.int32)[at] ^= 1 << bit
    return abs(float(flat[at]) / before)


class Faulty(torch.autograd.Function):
    @staticmethod
    def forward(context, weight, job):
        context.job = job
        return weight.view_as(weight)

    @staticmethod
    def backward(context, gradient):
        return context.job.spoil("function", gradient), None


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(16, 32), nn.Linear(32, 16)
        self.norm = nn.BatchNorm1d(16)
        self.out = nn.Parameter(torch.randn(16, 8) / 4)

    def forward(self, inputs, job=None):
        hidden = nn.functional.dropout(self.norm(self.down(self.up(inputs).relu())) + inputs, 0.1)
        return hidden @ (self.out if job is None else Faulty.apply(self.out, job))


class Job:
    """`fault` says where the last rank goes wrong in BAD_STEP, and `runs` in which runs of that step."""

    def __init__(self, how="ddp", fault=None, *, bit=30, runs=(1,), guarded=True, clip=None, **options):
        self.rank, ranks = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        self.fault, self.bit, self.runs, self.clip = (
            fault if self.rank == ranks - 1 else None,
            bit,
            runs,
            clip,
        )
        self.how, self.scaler, self.noise, self.factor = how, options.get("scaler"), 0, None
        torch.manual_seed(0)
        self.net = Net()
        if how == "views":
            self.model = nn.parallel.DistributedDataParallel(self.net, gradient_as_bucket_view=True)
        else:
            self.model = parallel(self.net, how, ranks)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=0.003, foreach=False)
        self.state = {"model": self.model, "optimizer": self.optimizer}
        self.guard = Guard(self.model, self.optimizer, **options) if guarded else None
        self.ckpt = options.get("checkpointer")
        if fault == "hook":
            self.net.up.weight.register_hook(lambda gradient: self.spoil("hook", gradient))
        if fault == "accumulated":
            self.net.up.weight.register_post_accumulate_grad_hook(lambda p: self.flip("accumulated", p.grad))
        self.passes_self = fault == "function"
        torch.manual_seed(0 if how == "tensor" else self.rank)
        self.step = self.run = self.calls = 0
        self.notes = []

    def strikes(self, where):
        return self.fault == where and self.step == BAD_STEP and self.run in self.runs

    def flip(self, where, tensor):
        if self.strikes(where):
            self.factor = flip(tensor, self.bit)

    def spoil(self, where, gradient):
        gradient = gradient.clone()
        self.flip(where, gradient)
        return gradient

    def batch(self):
        inputs = torch.randn(2, 12, 16)
        return inputs, inputs[..., :8] + torch.randn(2, 12, 8)

    def backward(self, inputs, targets):
        self.run, self.calls = self.run + 1, self.calls + 1
        targets = targets * (math.nan if self.strikes("nan") else 1000 if self.strikes("outlier") else 1)
        total = 0
        for part in range(2):
            with (
                getattr(self.model, "no_sync", contextlib.nullcontext)()
                if part == 0
                else contextlib.ExitStack()
            ):
                outputs = self.model(inputs[part], self if self.passes_self and part else None)
                loss = (outputs - targets[part]).square().mean()
                if self.noise:  # as kernels that add in any order do, it escapes the generators
                    loss = loss * (1 + self.noise * math.sin(self.calls * 12345.678))
                (self.scaler.scale(loss) if self.scaler else loss).backward()
            total += loss.detach()
        self.flip("reduced", self.net.up.weight.grad)
        return total

    def train(self, last=BAD_STEP + 2, first=1):
        """Returns the notes as (step, verdict, ranks, fatal)."""
        _notes.listeners.append(lambda kind, details: kind == "numbers" and self.notes.append(details))
        try:
            with warnings.catch_warnings(record=True) as self.warned:
                warnings.simplefilter("always")
                for self.step in range(first, last + 1):
                    self.one_step()
        except WrongNumbers as error:
            said = {"step": error.step, "ranks": error.ranks, "verdict": error.verdict, "text": str(error)}
            assert self.notes[-1] == {**said, "fatal": True}
        else:
            assert not any(note["fatal"] for note in self.notes)
        finally:
            _notes.listeners.pop()
        return [(note["step"], note["verdict"], note["ranks"], note["fatal"]) for note in self.notes]

    def one_step(self):
        batch, self.run = self.batch(), 0
        if self.guard:
            self.guard.run(self.step, lambda: self.backward(*batch))
        else:
            self.backward(*batch)
        self.run = 1
        self.flip("late", self.net.up.weight.grad)
        if self.clip:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.clip)
        if self.scaler:
            self.scaler.step(self.optimizer)
            self.scaler.update()
        else:
            self.optimizer.step()
        self.optimizer.zero_grad(set_to_none=self.how != "views")
        self.flip("weight", self.net.out)
        if self.strikes("moment"):
            flip(self.optimizer.state[self.net.up.weight]["exp_avg_sq"], self.bit)
        if self.ckpt:
            self.ckpt.maybe_save(self.step, self.state)

    def numbers(self):
        return [local(tensor).clone() for tensor in self.net.state_dict().values()] + [torch.get_rng_state()]
