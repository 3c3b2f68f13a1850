"""Saves that are given the optimizer. The copy is held back, so that training is sure to get ahead of it."""

import threading

import pytest
import torch
from backstay import Checkpointer, CheckpointError
from backstay._replicas import device_sums
from backstay._saver import Saver
from torch import nn
from training import Job, assert_same


@pytest.fixture
def late_copy(monkeypatch):
    """A copy begins only once something waits for it. Gives the names that each has left for later."""
    wanted, names = threading.Event(), []
    copy_later, finish_copy = Saver._copy_later, Saver.finish_copy

    def held_back(saver, work, *rest):
        wanted.wait(20)
        copy_later(saver, work, *rest)
        names.append({shard.name for shard in work.later})

    def releasing(saver):
        wanted.set()
        finish_copy(saver)
        wanted.clear()

    monkeypatch.setattr(Saver, "_copy_later", held_back)
    monkeypatch.setattr(Saver, "finish_copy", releasing)
    return names


def test_weights_wait_for_the_step_and_buffers_are_exact(folder, late_copy):
    job, expected = Job(), {}
    with Checkpointer(folder) as ckpt:
        for step in range(1, 5):
            job.step()
            expected[step] = job.numbers()
            ckpt.save(step, job.state, optimizer=job.optimizer)
        for step, numbers in expected.items():
            ckpt.load(job.state, step=step)
            assert_same(job.numbers(), numbers)
    assert {"model.up.weight", "optimizer.state.0.exp_avg"} <= late_copy[1] & late_copy[-1]
    assert "model.norm.running_mean" not in late_copy[-1]


class Restless(nn.Module):
    def __init__(self):
        super().__init__()
        self.renormed = nn.Embedding(4, 3, max_norm=0.1)
        self.shrunk, self.still = nn.Parameter(torch.ones(3)), nn.Parameter(torch.ones(3))

    def forward(self):
        self.shrunk.data.mul_(0.5)
        return (self.renormed(torch.arange(4)) * self.shrunk * self.still).sum()


def test_a_parameter_that_the_forward_pass_changes_is_copied_at_once(folder, late_copy):
    model = Restless()
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    with Checkpointer(folder) as ckpt:
        for step in range(3):
            expected = {name: tensor.clone() for name, tensor in model.state_dict().items()}
            ckpt.save(step, model, optimizer=[optimizer])
            model().backward()
            optimizer.step()
        ckpt.load(model)
    assert_same(dict(model.state_dict()), expected)
    assert late_copy[-1] == {"still"}


@pytest.mark.parametrize("unseen", [False, True], ids=["plainly", "through data"])
def test_an_unforeseen_change_fails_the_save_and_stores_nothing_wrong(folder, late_copy, unseen):
    job = Job()
    with Checkpointer(folder) as ckpt:
        for step in (1, 2):
            job.step()
            ckpt.save(step, job.state, optimizer=job.optimizer)
        with torch.no_grad():
            (job.model.up.weight.data if unseen else job.model.up.weight).mul_(2)
        with pytest.raises(CheckpointError, match='step 2 was not saved: "model.up.weight" was changed'):
            ckpt.wait()
        assert ckpt.steps() == [1]
    assert not job.optimizer._optimizer_step_pre_hooks


def test_the_optimizers_state_may_be_dropped_after_a_save_but_not_changed(folder, late_copy):
    job = Job()
    with Checkpointer(folder) as ckpt:
        for step in (1, 2, 3):
            job.step()
            expected = job.numbers()
            ckpt.save(step, job.state, optimizer=job.optimizer)
        for state in job.optimizer.state.values():
            state.clear()
        job.step()
        assert ckpt.load(job.state) == 3
        assert_same(job.numbers(), expected)
        for step in (4, 5):
            job.step()
            ckpt.save(step, job.state, optimizer=job.optimizer)
        job.optimizer.state[job.model.gain]["exp_avg"].zero_()
        with pytest.raises(CheckpointError, match="step 5 was not saved.*optimizer"):
            ckpt.wait()


def test_the_sums_for_a_gpu_tell_apart_what_plain_sums_would_not():
    values = torch.randn(2 * 1021 * 8 + 3)
    flipped = values.clone()
    flipped.view(torch.int32)[-1] ^= 1
    others = [-values, values.flip(0), values.roll(1), values.roll(1021), flipped]
    assert not any(device_sums(other).equal(device_sums(values)) for other in others)
    odd = values.bfloat16()[1:]
    assert device_sums(odd).equal(device_sums(odd.clone()))
