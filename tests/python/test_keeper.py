"""What happens to a staged snapshot when processes die."""

import contextlib
import gc
import logging
import os
import signal
import threading
import time
from pathlib import Path

import pytest
import torch
from backstay import Checkpointer, CheckpointError, _keeper
from jobs import die, keeper_of, keepers_of, run_ranks, wait_until
from training import steps_on_disk

COUNT = 2_000_000


def stage_and_die(rank, folder, options, stop_keeper=False, fork=False):
    ckpt = Checkpointer(folder, **options)
    if stop_keeper:  # so that nothing is written before the trainer is dead
        os.kill(keeper_of(folder), signal.SIGSTOP)
    ckpt.save(7, {"weights": torch.arange(COUNT)})
    if fork and (worker := os.fork()) == 0:
        time.sleep(60)
        os._exit(0)
    if fork:
        (folder.parent / "worker").write_text(str(worker))
        os.kill(os.getpid(), signal.SIGKILL)
    die()


def snapshots_held():
    links = []
    for path in Path("/proc/self/fd").iterdir():
        if path.exists():
            links.append(os.readlink(path))
    return sum(
        "backstay-snapshot" in text for text in [*links, *Path("/proc/self/maps").read_text().splitlines()]
    )


def test_a_staged_snapshot_becomes_durable_and_then_all_is_freed(folder):
    before = set(os.listdir("/dev/shm"))
    (ended,) = run_ranks(1, stage_and_die, folder, {"linger": 0.1}, True)
    assert ended.status == -signal.SIGKILL and steps_on_disk(folder) == []
    os.kill(keeper_of(folder), signal.SIGCONT)
    wait_until(lambda: not keepers_of(folder))
    assert Checkpointer(folder, read_only=True).load(state := {}) == 7
    assert state["weights"].equal(torch.arange(COUNT))
    assert not [name for name in set(os.listdir("/dev/shm")) - before if "backstay" in name]


def test_a_restart_reads_it_from_memory_and_frees_it(folder, caplog):
    gc.collect()
    held = snapshots_held()
    run_ranks(1, stage_and_die, folder, {})
    with Checkpointer(folder) as ckpt, caplog.at_level(logging.INFO, "backstay"):
        # The disk's copy of the data is of no use, so the bytes can only have come from memory.
        with next(folder.glob("gen-*/step-*/*.part")).open("r+b") as part:
            part.write(bytes(8 * COUNT))
        assert ckpt.load(state := {}) == 7
        assert state["weights"].equal(torch.arange(COUNT))
        assert caplog.records[-1].args[1] >= 8 * COUNT
    wait_until(lambda: not keepers_of(folder))
    assert snapshots_held() == held


def test_memory_does_not_bring_back_a_checkpoint_that_was_removed(folder):
    run_ranks(1, stage_and_die, folder, {})
    wait_until(lambda: steps_on_disk(folder))
    folder.rename(folder.parent / "aside")
    with Checkpointer(folder) as ckpt:
        assert ckpt.load({}) is None


def test_a_forked_worker_does_not_hide_the_trainers_death(folder):
    run_ranks(1, stage_and_die, folder, {"linger": 0}, False, True)
    try:
        wait_until(lambda: not keepers_of(folder))
    finally:
        os.kill(int((folder.parent / "worker").read_text()), signal.SIGKILL)
    assert steps_on_disk(folder) == [7]


def test_after_an_exception_the_snapshot_is_left_for_a_restart(folder):
    with pytest.raises(ZeroDivisionError), Checkpointer(folder) as ckpt:
        ckpt.save(1, {"a": 1})
        raise ZeroDivisionError
    assert steps_on_disk(folder) == [1] and len(keepers_of(folder)) == 1
    Checkpointer(folder).close()
    wait_until(lambda: not keepers_of(folder))


def save_and_lose_a_keeper(rank, folder):
    with Checkpointer(folder, timeout=600) as ckpt:
        keeper = ckpt._saver._keeper._process
        if rank == 1:
            keeper.send_signal(signal.SIGSTOP)
        ckpt.save(1, {"a": torch.ones(4)})
        if rank == 1:
            keeper.kill()
        with pytest.raises(CheckpointError, match="step 1 was not saved: .*its keeper.*killed by signal 9"):
            ckpt.save(2, {"a": torch.ones(4)})
        ckpt.save(3, {"a": torch.ones(4)})


def test_no_rank_waits_for_the_part_of_a_keeper_that_was_killed(folder):
    assert [ended.error for ended in run_ranks(2, save_and_lose_a_keeper, folder)] == ["", ""]
    assert steps_on_disk(folder) == [3]


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
def test_the_loss_of_the_keeper_fails_one_save_and_not_the_next(folder, kill):
    with Checkpointer(folder, timeout=0.5) as ckpt:
        keeper = keeper_of(folder)
        os.kill(keeper, signal.SIGSTOP)
        ckpt.save(1, {"a": 1})
        if kill:
            os.kill(keeper, signal.SIGKILL)
        with pytest.raises(CheckpointError, match=f"step 1 was not saved: its keeper, process {keeper}"):
            ckpt.wait()
        ckpt.save(2, {"a": 2})
    assert steps_on_disk(folder) == [2]


@pytest.mark.parametrize("lost", ["_send", "_receive"])
def test_a_message_that_ctrl_c_has_lost_is_not_waited_for(folder, monkeypatch, lost):
    real = getattr(_keeper, lost)

    def interrupted(*given, **options):
        if lost == "_receive" and not real(*given):
            return None
        monkeypatch.undo()
        raise KeyboardInterrupt

    with Checkpointer(folder) as ckpt:
        monkeypatch.setattr(_keeper, lost, interrupted)
        with pytest.raises(KeyboardInterrupt):
            ckpt.save(1, {})
            ckpt.wait()
        with (
            pytest.raises(CheckpointError, match="interrupted")
            if lost == "_send"
            else contextlib.nullcontext()
        ):
            ckpt.wait()
        ckpt.save(2, {})
    assert steps_on_disk(folder) == ([2] if lost == "_send" else [1, 2])


def test_a_second_checkpointer_in_one_process_waits_for_the_firsts_save(folder):
    with Checkpointer(folder) as first:
        keeper = keeper_of(folder)
        os.kill(keeper, signal.SIGSTOP)
        first.save(1, {})
        threading.Timer(0.2, os.kill, [keeper, signal.SIGCONT]).start()
        assert Checkpointer(folder).load({}) == 1


def test_the_keeper_outlasts_a_signal_to_all_of_the_job(folder):
    with Checkpointer(folder) as ckpt:
        keeper = keeper_of(folder)
        for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGINT):
            os.kill(keeper, number)
        ckpt.save(1, {"a": 1})
        ckpt.wait()
        assert keepers_of(folder) == [keeper]
