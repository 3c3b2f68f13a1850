"""The Guard, in real Gloo jobs. Starting a job is what takes time, so each runs many faults in turn."""

import math
import pickle

import pytest
import torch
import torch.distributed as dist
from backstay import Checkpointer, CheckpointError, Guard, WrongNumbers
from guarded_training import BAD_STEP, Job
from jobs import values_of_ranks
from torch import nn
from training import assert_same, runs_on_cpu

EXPONENT_BITS = range(23, 31)


def device(*ranks, step=BAD_STEP):
    return [(step, "device", list(ranks), True)]


def in_job(ranks, function, *arguments):
    values_of_ranks(ranks, _called, function, *arguments)


def _called(_, function, *arguments):
    function(*arguments)


def _flips_before_the_reduction():
    for fault in ("hook", "accumulated", "function"):
        job, untouched = Job(fault=fault), Job(guarded=False)
        assert job.train() == device(2), fault
        torch.manual_seed(job.rank)
        untouched.train(BAD_STEP - 1)
        assert_same(list(job.net.parameters()), list(untouched.net.parameters()))
    job = Job(guarded=False, fault="hook")
    job.guard = Guard(job.model, job.optimizer)  # after the hook, this time
    assert job.train() == device(2)
    assert "up.weight on rank 2" in job.notes[0]["text"]
    for bit in EXPONENT_BITS:
        job = Job(fault="function", bit=bit)
        notes, factor = job.train(), [job.factor]
        dist.broadcast_object_list(factor, 2)
        assert notes == (device(2) if factor[0] >= 256 else []), (bit, factor)
        assert Job(fault="function", bit=bit, rerun_every=4).train() == device(2), bit
    assert Job(fault="function", bit=23, runs=[2], rerun_every=4).train() == device(2)


def test_a_flip_before_the_reduction_is_named_if_it_is_large_or_the_step_is_rerun():
    in_job(3, _flips_before_the_reduction)


def _flips_after_the_reduction():
    for bit in [0, *EXPONENT_BITS]:
        for fault, stops_in in (("reduced", BAD_STEP), ("late", BAD_STEP + 1)):
            job = Job(fault=fault, bit=bit, clip=0.1 if bit % 2 else None)
            assert (job.train(), job.step) == (device(2), stops_in), (fault, bit)
    for fault in ("weight", "moment"):
        assert Job(fault=fault, bit=0, compare_every=5).train(12) == device(2, step=10)
    assert Job(fault="weight").train() == device(2), "the spike that follows is not the data's fault"
    assert Job(fault="late", bit=0, compare_every=None).train() == []
    job = Job(fault="late", bit=0)
    assert job.train(BAD_STEP) == []
    with pytest.raises(WrongNumbers, match="gradients of rank 2 differ"):
        job.guard.compare()


def test_a_flip_after_the_reduction_is_named_whatever_its_size():
    in_job(3, _flips_after_the_reduction)


def _two_replicas():
    assert Job(fault="reduced", bit=0).train() == device(1)
    assert Job(fault="late", bit=0).train() == device(1)
    assert Job(fault="late", bit=24, clip=0.1).train() == device()
    job = Job(fault="weight", bit=0, compare_every=4)
    assert job.train() == device()
    assert "ranks 0 and 1 differ, and no majority" in job.notes[0]["text"]
    with pytest.raises(ValueError, match="the same on all ranks"):
        Job(compare_every=1 + job.rank)
    with pytest.raises(ValueError, match=r"disagree on the step: \[1, 2\]"):
        Job().train(first=1 + job.rank)


def test_of_two_replicas_one_is_named_only_on_other_evidence():
    in_job(2, _two_replicas)


def _verdicts():
    always = range(1, 4)
    assert Job(fault="nan").train() == device(2)
    assert Job(fault="nan", runs=always).train() == [(BAD_STEP, "data", [2], True)]
    job = Job(runs=always)
    job.fault = "nan"
    assert job.train() == [(BAD_STEP, "divergence", [], True)]
    assert Job(fault="outlier").train(first=BAD_STEP) == device(2), "with no history, the peers tell"
    assert Job(fault="function", runs=always).train(BAD_STEP) == [(BAD_STEP, "data", [2], False)]
    for how in ("ddp", "views"):
        plain = Job(how, "outlier", runs=always, guarded=False)
        plain.train()
        expected = plain.numbers()
        job = Job(how, "outlier", runs=always, rerun_every=1 if how == "views" else None)
        assert job.train() == [(BAD_STEP, "data", [2], False)]
        assert_same(job.numbers(), expected)
        assert sum("bad data" in str(one.message) for one in job.warned) == (job.rank == 0)


def test_a_second_run_tells_data_and_divergence_from_a_device_and_leaves_no_trace():
    in_job(3, _verdicts)


def _sharded(how, rank):
    plain = Job(how, guarded=False)
    plain.train(4)
    expected = plain.numbers()
    job = Job(how, rerun_every=2, compare_every=1)
    assert job.train(4) == []
    assert_same(job.numbers(), expected)
    for fault in ("function", "reduced", "late"):
        assert Job(how, fault).train() == device(rank), fault
    if how == "hsdp":
        assert Job(how, "late", bit=0).train() == device(rank)


@pytest.mark.parametrize("how", filter(runs_on_cpu, ["fsdp", "hsdp", "tensor"]))
def test_a_sharded_model_is_traced_to_the_rank_too(how):
    ranks = 4 if how == "hsdp" else 2
    in_job(ranks, _sharded, how, ranks - 1)


def _revoking(folder):
    with Checkpointer(folder / "a", every_steps=1, keep=1) as ckpt:
        job = Job(fault="weight", bit=0, checkpointer=ckpt)
        assert job.train() == device(2)
        assert ckpt.load(job.state) == BAD_STEP - 1, "the wrong state must not push out the sound one"
        job.fault, job.notes = None, []
        assert job.train(first=BAD_STEP) == []
        ckpt.wait()
        assert ckpt.steps()[-1] == BAD_STEP + 2
    with Checkpointer(folder / "b", every_steps=1) as ckpt:
        job = Job(fault="function", bit=23, rerun_every=4, checkpointer=ckpt)
        assert job.train() == device(2)
        assert job.notes[0]["text"].endswith("from step 5 on are revoked")
        assert ckpt.steps() == [1, 2, 3, 4]
    with Checkpointer(folder / "c", every_steps=2) as ckpt:
        unguarded = Job(fault="weight", bit=0, guarded=False, checkpointer=ckpt)
        unguarded.train(BAD_STEP)
        job = Job(checkpointer=ckpt)
        assert job.train(first=ckpt.load(job.state) + 1) == [(BAD_STEP + 1, "unknown", [], True)]
        assert ckpt.load(job.state) == BAD_STEP - 2


def test_no_checkpoint_that_may_be_wrong_is_resumed_from(folder):
    in_job(3, _revoking, folder)


def test_divergence_revokes_back_to_the_spike_and_says_when_nothing_is_left(folder):
    with Checkpointer(folder, every_steps=1, keep=1) as ckpt:
        job = Job("plain", "outlier", runs=[1, 2], checkpointer=ckpt)
        assert job.train() == [(BAD_STEP, "data", [0], False)]
        job.batch = lambda: (torch.ones(2, 12, 16), torch.full((2, 12, 8), math.inf))
        job.notes = []
        assert job.train(11, first=11) == [(11, "divergence", [], True)]
        assert job.notes[0]["text"].endswith("from step 10 on are revoked, and no earlier one is left")
        with pytest.raises(CheckpointError, match="revoked"), pytest.warns(match="passed over"):
            ckpt.load(job.state)


def test_one_process_is_guarded(folder):
    for fault in ("hook", "reduced", "late", "nan"):
        assert Job("plain", fault).train() == device(0), fault
    assert Job("plain", "nan", runs=[1, 2]).train() == [(BAD_STEP, "data", [0], True)]
    with Checkpointer(folder) as ckpt:
        job = Job("plain")
        job.guard = Guard(job.model, job.optimizer, checkpointer=ckpt)
        job.train(2)
        job.net.out.data[0, 0] = math.nan
        with pytest.raises(WrongNumbers, match="weights of rank 0 are not finite"):
            ckpt.save(2, job.state)
        assert ckpt.steps() == []


def test_a_scalers_overflows_are_no_fault_but_a_flip_or_a_bad_loss_is():
    def scaler(scale):
        return torch.amp.GradScaler("cpu", init_scale=scale, growth_factor=2.0**20, growth_interval=2)

    job = Job("plain", scaler=scaler(2.0**110), rerun_every=3)
    job.net.out.register_hook(lambda gradient: gradient * 2.0**40 / 2.0**40)
    assert (job.train(60), job.scaler.get_scale() < 2.0**110) == ([], True)
    assert Job("plain", "outlier", scaler=scaler(2.0**-10)).train() == device(0)
    assert Job("plain", "nan", runs=[1, 2], scaler=scaler(1.0)).train() == [(BAD_STEP, "data", [0], True)]
    job = Job("plain", scaler=scaler(1.0))
    job.net.out.register_hook(lambda gradient: gradient * math.nan)
    assert job.train(30) == [(15, "data", [0], True)], "no scale mends this"


def test_rounding_that_differs_between_runs_is_no_fault_and_hides_none():
    job = Job("plain", "outlier", runs=[1, 2, 3], rerun_every=1)
    job.noise = 3e-4
    job.net.down.bias.register_hook(lambda gradient: gradient * 4 ** (job.run % 2))  # it is all rounding
    assert job.train(100) == [(BAD_STEP, "data", [0], False)]
    job = Job("plain", "function", bit=24, rerun_every=1)
    job.noise = 1e-6
    assert job.train() == device(0)


def test_a_step_that_draws_its_own_batch_blames_no_device():
    job, generator = Job("plain", "outlier", rerun_every=3), torch.Generator().manual_seed(0)
    backward = job.backward
    job.backward = lambda inputs, targets: backward(torch.randn(2, 12, 16, generator=generator), targets)
    assert job.train() == [(step, "unknown", [], False) for step in (3, 6, BAD_STEP, 9)]


def test_heavy_tailed_training_goes_on_and_is_seldom_rerun():
    job = Job("plain")
    batch, generator = job.batch, torch.Generator().manual_seed(0)
    job.batch = lambda: [part * math.exp(2 * torch.randn((), generator=generator)) for part in batch()]
    notes = job.train(400)
    assert 0 < len(notes) < 20 and not any(fatal for *_, fatal in notes)
    assert job.calls == 400 + len(notes)


def test_gradients_from_before_the_step_and_sparse_ones_survive_a_rerun():
    model = nn.Embedding(5, 3, sparse=True)
    guard = Guard(model, torch.optim.SGD(model.parameters(), 0.1), rerun_every=1)
    for step in range(3):
        assert guard.run(step, lambda: model(torch.tensor([1, 1])).sum().backward() or 0.5) == 0.5
    assert model.weight.grad.to_dense()[1].tolist() == [6, 6, 6]
    pickle.dumps(model)


def test_a_compiled_model_is_guarded_and_compiled_once():
    job = Job("plain", "hook")
    job.model = torch.compile(job.model, backend="aot_eager", fullgraph=True)
    job.guard = Guard(job.model, job.optimizer, rerun_every=3)
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert job.train() == device(0)


def test_bad_arguments_are_named(folder):
    model = nn.Linear(2, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    guard = Guard(model, optimizer)
    with Checkpointer(folder, read_only=True) as reader:
        for error, text, call in [
            (TypeError, "model must be", lambda: Guard(model.parameters(), optimizer)),
            (TypeError, "optimizer must be", lambda: Guard(model, None)),
            (ValueError, "trains none", lambda: Guard(nn.Linear(2, 2), optimizer)),
            (TypeError, "checkpointer must be", lambda: Guard(model, optimizer, checkpointer="ckpt")),
            (ValueError, "read-only", lambda: Guard(model, optimizer, checkpointer=reader)),
            (TypeError, "scaler must be", lambda: Guard(model, optimizer, scaler=True)),
            (ValueError, "compare_every must be", lambda: Guard(model, optimizer, compare_every=0)),
            (TypeError, "rerun_every must be", lambda: Guard(model, optimizer, rerun_every=1.5)),
            (TypeError, "step must be", lambda: guard.run(lambda: 0.0, 1)),
            (TypeError, "takes a function", lambda: guard.run(1, torch.ones(()))),
            (TypeError, "must return its loss", lambda: guard.run(1, lambda: None)),
            (ValueError, "within its own", lambda: guard.run(1, lambda: guard.run(1, lambda: 0.0))),
        ]:
            with pytest.raises(error, match=text):
                call()
