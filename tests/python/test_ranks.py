"""Real jobs of several ranks."""

import os
import signal
import warnings

import pytest
import torch
import torch.distributed as dist
from backstay import Checkpointer, CheckpointError
from backstay._snapshot import Snapshot
from jobs import die, keepers_of, run_ranks, values_of_ranks, wait_until
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor
from training import Job, assert_same, files_of, flip_bit, runs_on_cpu, steps_on_disk


def train(rank, folder, how, until, seed=0, die_at=None):
    job = Job(how, seed)
    with Checkpointer(folder, every_steps=2) as ckpt:
        start = ckpt.load(job.state) or 0
        for step in range(start + 1, until + 1):
            job.step()
            if step == die_at:
                dist.barrier()
                die()
            ckpt.maybe_save(step, job.state, optimizer=job.optimizer)
    return start, job.numbers(), job.numbers(buffers=False)


def load_and_step(rank, folder, how):
    job = Job(how, seed=9)
    with Checkpointer(folder, read_only=True) as ckpt:
        step = ckpt.load(job.state)
    loaded = job.numbers(buffers=False)
    job.step()
    return step, loaded


@pytest.mark.parametrize("how", filter(runs_on_cpu, ["ddp", "fsdp", "hsdp", "tensor"]))
def test_four_ranks_resume_bit_for_bit_and_three_load_it(tmp_path, folder, how):
    whole = values_of_ranks(4, train, tmp_path / "whole", how, 8)
    assert all(ended.status for ended in run_ranks(4, train, folder, how, 8, 0, 5))
    for (start, *resumed), (_, *expected) in zip(values_of_ranks(4, train, folder, how, 8, 3), whole):
        assert start == 4
        assert_same(resumed, expected)
    # Each layout is loaded as another, too, and in one process with no group.
    other = {"ddp": "fsdp", "hsdp": "ddp", "tensor": "fsdp", "fsdp": "tensor"}[how]
    if not runs_on_cpu(other):
        other = "tensor" if how == "ddp" else "ddp"
    loads = [load_and_step(0, folder, "plain"), *values_of_ranks(3, load_and_step, folder, other)]
    for step, loaded in loads + (values_of_ranks(3, load_and_step, folder, how) if how != "hsdp" else []):
        assert step == 8
        assert_same(loaded, whole[0][2])


def test_a_zero_redundancy_optimizer_resumes_on_as_many_ranks_and_no_other_number(tmp_path, folder):
    whole = values_of_ranks(2, train, tmp_path / "whole", "zero", 7)
    values_of_ranks(2, train, folder, "zero", 2)
    assert_same(values_of_ranks(2, train, folder, "zero", 7, 3)[0], (2, *whole[0][1:]))
    assert all("CheckpointError" in ended.error for ended in run_ranks(3, train, folder, "zero", 7))


def own_and_shared(rank):
    torch.manual_seed(0)
    shared = {f"layer{number}": torch.randn(1 << 14) for number in range(40)}
    return {"shared": shared, "own": torch.full((1 << 14,), rank), "small": torch.tensor(rank), "value": rank}


def save_own_and_shared(rank, folder):
    with Checkpointer(folder) as ckpt:
        for step in (1, 2):
            ckpt.save(step, own_and_shared(rank))


def load_all(rank, folder, options=None):
    with Checkpointer(folder, read_only=True) as ckpt, warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        return ckpt.load(state := {}, **options or {}), state, [str(warning.message) for warning in warned]


def test_what_is_alike_is_written_once_and_what_differs_stays_with_its_rank(folder):
    values_of_ranks(3, save_own_and_shared, folder)
    sizes = [path.stat().st_size for path in files_of(folder, 2)[1:]]
    assert max(sizes) < 0.5 * 40 * 4 * (1 << 14)
    for rank, (_, state, _) in enumerate(values_of_ranks(3, load_all, folder)):
        assert_same(state, own_and_shared(rank))
    for ended in run_ranks(2, load_all, folder):
        assert 'each had their own "own"' in ended.error
    for rank, (_, state, _) in enumerate(values_of_ranks(4, load_all, folder, {"strict": False})):
        assert_same(state, own_and_shared(rank % 3))


def save_wide_norm(rank, folder):
    norm = torch.nn.BatchNorm1d(1 << 13)
    norm.register_buffer("queue", torch.full((1 << 13,), rank))
    norm.running_mean.fill_(rank)
    with Checkpointer(folder) as ckpt:
        if ckpt.load(norm) is None:
            ckpt.save(1, norm)
    return norm.queue[0].item()


def test_large_buffers_that_differ_by_rank_load_at_another_size(folder):
    values_of_ranks(2, save_wide_norm, folder)
    assert values_of_ranks(3, save_wide_norm, folder) == [0, 1, 0]


@pytest.mark.parametrize("harm", [flip_bit, os.unlink])
def test_damage_that_one_rank_meets_takes_all_to_the_step_before(folder, harm):
    values_of_ranks(3, save_own_and_shared, folder)
    part = files_of(folder, 2)[-1]
    harm(part)
    loads = values_of_ranks(3, load_all, folder)
    assert [step for step, _, _ in loads] == [1, 1, 1]
    assert str(part) in loads[0][2][0]


def lose_a_rank(rank, folder, when):
    ckpt = Checkpointer(folder, linger=0)
    ckpt.save(1, own_and_shared(rank))
    ckpt.wait()
    dist.barrier()
    if rank == 1 and when == "before":
        die()
    if rank == 1 and when == "copying":
        Snapshot.finish = lambda *_: die()
    ckpt.save(2, own_and_shared(rank))
    if rank == 1:
        die()
    ckpt.wait()


@pytest.mark.parametrize(
    "when, complaint",
    [
        ("before", "lost touch with another rank"),
        ("copying", "on rank 1: its trainer ended"),
        ("staged", None),
    ],
)
def test_killing_a_rank_in_mid_save_gives_a_clear_error_or_a_whole_checkpoint(folder, when, complaint):
    first, killed, last = run_ranks(3, lose_a_rank, folder, when, seconds=60)
    assert killed.status == -signal.SIGKILL
    for ended in (first, last):
        assert complaint in ended.error if complaint else ended.status == 0
    wait_until(lambda: not keepers_of(folder))
    assert steps_on_disk(folder) == ([1] if complaint else [1, 2])
    for rank, (_, state, _) in enumerate(values_of_ranks(3, load_all, folder)):
        assert_same(state, own_and_shared(rank))


def lose_a_node(rank, folder):
    ckpt = Checkpointer(folder, timeout=1, linger=0)
    if rank == 1:
        keeper = ckpt._saver._keeper._process
        Snapshot.finish = lambda *_: (keeper.kill(), die())
    ckpt.save(1, {"a": rank})
    ckpt.wait()


def test_a_rank_that_is_lost_with_its_keeper_is_named_after_the_timeout(folder):
    assert "rank 1 wrote no part in time" in run_ranks(2, lose_a_node, folder)[0].error
    assert steps_on_disk(folder) == []


def stage_and_die(rank, folder):
    ckpt = Checkpointer(folder)
    ckpt.save(3, own_and_shared(rank))
    dist.barrier()
    die()


def restart(rank, folder):
    with Checkpointer(folder) as ckpt:
        dist.barrier()
        with files_of(folder, 3)[1 + rank].open("r+b") as part:
            part.write(bytes(4096))
        dist.barrier()
        return ckpt.load(state := {}), state


def test_all_ranks_die_and_the_restart_reads_each_others_memory(folder):
    run_ranks(3, stage_and_die, folder)
    for rank, (step, state) in enumerate(values_of_ranks(3, restart, folder)):
        assert step == 3
        assert_same(state, own_and_shared(rank))
    wait_until(lambda: not keepers_of(folder))


def disagree(rank, folder):
    with Checkpointer(folder) as ckpt:
        with pytest.raises(CheckpointError, match=r"disagree on the step of a save: \[0, 1\]"):
            ckpt.save(rank, {})
        with pytest.raises(CheckpointError, match='cannot save "a"'):
            ckpt.save(1, {"a": print if rank else 1})
        ckpt.save(1, {"a": torch.zeros(2)})
        with pytest.raises(CheckpointError, match="has the shape"):
            ckpt.load({"a": torch.zeros(2 + rank)})
        return ckpt.load({})


def test_one_ranks_mistake_is_raised_on_all_and_they_can_go_on(folder):
    assert values_of_ranks(2, disagree, folder) == [1, 1]


def fail_to_stage_on_one(rank, folder):
    finish, failed = Snapshot.finish, []
    with Checkpointer(folder, every_steps=2) as ckpt:
        for step in range(1, 7):
            Snapshot.finish = None if (rank, step) == (1, 2) else finish
            try:
                ckpt.maybe_save(step, {})
                ckpt.wait()
            except (CheckpointError, TypeError):
                failed.append(step)
    return failed


def test_the_schedules_stay_alike_when_one_rank_fails_to_stage(folder):
    assert values_of_ranks(2, fail_to_stage_on_one, folder) == [[2], [2]]
    assert steps_on_disk(folder) == [4, 6]


def load_beside_a_dtensor(rank, folder):
    sharded = distribute_tensor(torch.zeros(4), init_device_mesh("cpu", (2,)), [Shard(0)])
    with Checkpointer(folder) as ckpt:
        ckpt.save(1, {"weight": sharded, "state": {"own": torch.full((4,), float(rank))}})
        ckpt.load(state := {"weight": sharded, "state": {}})
    return state["state"]["own"].tolist()


def test_a_ranks_own_tensor_is_not_taken_for_a_shard_of_its_shape(folder):
    assert values_of_ranks(2, load_beside_a_dtensor, folder) == [[0] * 4, [1] * 4]


def save_apart(rank, folder):
    pair = dist.new_group([1, 2])
    options = {"process_group": pair} if rank else {"alone": True}
    with Checkpointer(folder / ("pair" if rank else "alone"), **options) as ckpt:
        ckpt.save(1, {"rank": rank})
    with Checkpointer(folder / ("pair" if rank else "alone"), **options) as ckpt:
        ckpt.load(state := {})
    dist.barrier(dist.new_group())
    return state["rank"]


def test_some_ranks_can_save_without_the_others(folder):
    assert values_of_ranks(3, save_apart, folder) == [0, 1, 2]
    assert [len(files_of(folder / name, 1)) for name in ("alone", "pair")] == [2, 3]
