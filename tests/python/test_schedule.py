"""Saves by step, by time and on a signal."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from types import SimpleNamespace

import pytest
import torch
import torch.distributed as dist
from backstay import Checkpointer, CheckpointError, Preempted, _schedule
from jobs import run_ranks, values_of_ranks, wait_until
from training import steps_on_disk


def test_by_step_even_if_calls_skip_the_multiple_and_the_state_is_made_only_then(folder):
    made = []
    with Checkpointer(folder, every_steps=10) as ckpt:
        saved = [
            step for step in range(0, 35, 4) if ckpt.maybe_save(step, lambda: made.append(1) or {"a": 1})
        ]
    assert saved == steps_on_disk(folder) == [12, 20, 32] and len(made) == 3
    with Checkpointer(folder, every_steps=10) as ckpt:
        assert not ckpt.maybe_save(ckpt.load({}) + 1, {})


def save_by_time(rank, folder, seconds_a_step):
    """Rank 1's clock runs a third faster."""
    now = 0.0
    _schedule.time = SimpleNamespace(monotonic=lambda: now)
    with Checkpointer(folder, every_seconds=10 * seconds_a_step) as ckpt:
        saved = []
        for step in range(1, 30):
            now += seconds_a_step * (1 + rank / 3)
            saved += [step] * ckpt.maybe_save(step, {})
    return saved


@pytest.mark.parametrize("seconds_a_step, expected", [(0.25, [9, 18, 27]), (4, [8, 16, 24])])
def test_by_time_all_ranks_choose_the_same_steps(folder, seconds_a_step, expected):
    assert values_of_ranks(2, save_by_time, folder, seconds_a_step) == [expected] * 2


def be_preempted(rank, folder):
    with Checkpointer(folder, on_signal=[signal.SIGTERM, signal.SIGUSR1], grace=60) as ckpt:
        for step in range(1, 100):
            dist.barrier()
            if (rank, step) == (2, 5):
                os.kill(os.getpid(), signal.SIGUSR1)
            ckpt.maybe_save(step, {"step": step})


def test_a_signal_to_one_rank_stops_all_at_one_durable_step(folder):
    endings = run_ranks(3, be_preempted, folder)
    (step,) = steps_on_disk(folder)
    assert step in (5, 6)
    assert [ended[:2] for ended in endings] == [
        (128 + signal.SIGUSR1, {"step": step, "signal": signal.SIGUSR1})
    ] * 3


def outstay_the_grace(rank, folder):
    ckpt = Checkpointer(folder, on_signal=signal.SIGTERM, grace=0.2, linger=0)
    ckpt.save(1, {})
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGTERM]).start()
    dist.recv(torch.zeros(1), 1 - rank) if rank == 0 else dist.barrier()


def test_it_exits_when_the_grace_time_is_over_though_it_is_stuck_in_a_collective(folder):
    assert 128 + signal.SIGTERM in [
        ended.status for ended in run_ranks(2, outstay_the_grace, folder, seconds=30)
    ]
    wait_until(lambda: steps_on_disk(folder) == [1])


def be_terminated_after_the_last_step(rank, folder):
    with Checkpointer(folder, on_signal=signal.SIGTERM) as ckpt:
        os.kill(os.getpid(), signal.SIGTERM)
        ckpt.save(1, {})


def test_a_sigterm_that_no_step_obeyed_takes_effect_after_the_last_save(folder):
    assert run_ranks(1, be_terminated_after_the_last_step, folder)[0].status == -signal.SIGTERM
    assert steps_on_disk(folder) == [1]


def test_a_forked_worker_obeys_terminate_and_that_does_not_stop_the_job(folder):
    context = multiprocessing.get_context("fork")
    with Checkpointer(folder, on_signal=[signal.SIGTERM, signal.SIGUSR1], grace=600) as ckpt:
        running = context.Event()
        worker = context.Process(target=lambda: (running.set(), time.sleep(20)))
        worker.start()
        running.wait()
        os.kill(worker.pid, signal.SIGUSR1)
        worker.terminate()
        worker.join()
        assert worker.exitcode == -signal.SIGTERM and not ckpt.maybe_save(1, {})


def test_the_handler_before_is_put_back(folder):
    before = signal.getsignal(signal.SIGTERM)
    with Checkpointer(folder, on_signal=signal.SIGTERM):
        assert signal.getsignal(signal.SIGTERM) != before
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.filterwarnings("ignore::backstay.CheckpointWarning")
def test_an_earlier_failure_is_raised_between_saves_but_does_not_cost_the_last_save(folder):
    before = signal.getsignal(signal.SIGUSR1)
    with pytest.raises(Preempted), Checkpointer(folder, on_signal=signal.SIGUSR1) as ckpt:
        for step in (1, 2):
            (folder / f"gen-000001/step-00000000{step}.partial").touch()
        ckpt.save(1, {})
        with pytest.raises(CheckpointError, match="step 1 was not saved"):
            wait_until(lambda: ckpt.maybe_save(1, {}))
        ckpt.save(2, {})
        os.kill(os.getpid(), signal.SIGUSR1)
        ckpt.maybe_save(3, {})
    signal.signal(signal.SIGUSR1, before)
    assert steps_on_disk(folder) == [3]


def test_preempted_can_be_sent_to_another_process():
    sent = pickle.loads(pickle.dumps(Preempted(7, signal.SIGTERM)))
    assert (sent.step, sent.signal, sent.code) == (7, signal.SIGTERM, 143)
