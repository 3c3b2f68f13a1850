"""Saves at the interval that the failure rate and the measured pause call for."""

import json
import socket
import subprocess
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
import torch
from backstay import Checkpointer, CheckpointError, _pauses
from backstay._guard_saves import check_before_saves
from backstay._interval import best_interval, mtbf_seconds
from backstay._saver import Saver
from jobs import values_of_ranks
from training import steps_on_disk

META_MTBF = 1000 * 86400 / 6.5
# Nodes, their MTBF, the pause, and the optimum as found by a numerical search.
VECTORS = [
    (64, 5200 * 3600, 28, 4028.6),
    (256, META_MTBF, 300, 5383.4),
    (512, META_MTBF, 300, 3749.3),
    (2048, META_MTBF, 300, 1778.7),
    (2048, META_MTBF, 10, 353.7),
    (16384, META_MTBF, 10, 120.8),
]


@pytest.mark.parametrize("nodes, node_mtbf, pause, expected", VECTORS)
def test_the_interval_is_the_optimum_of_the_exponential_model(nodes, node_mtbf, pause, expected):
    assert best_interval(node_mtbf / nodes, pause) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    "nodes, pause, flush", [(64, 28, 0), (2048, 0.2, 0), (2048, 0.2, 90), (16384, 900, 5)]
)
def test_it_is_that_of_backstay_plan(program, nodes, pause, flush):
    words = (
        f"--nodes {nodes} --node-mtbf 5200h --checkpoint-pause {pause}s --checkpoint-flush {flush}s --runs 1"
    )
    plan = json.loads(subprocess.check_output([program, "plan", "--json", *words.split()]))
    ours = best_interval(mtbf_seconds("5200h") / nodes, pause, flush)
    assert ours == pytest.approx(plan["checkpoint_interval_s"], rel=1e-6)


@pytest.mark.parametrize("given", ["36h", " 1.5 days", "1d12h", timedelta(hours=36)])
def test_an_mtbf_has_a_unit(given):
    assert mtbf_seconds(given) == 36 * 3600


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"node_mtbf": "5200"}, ValueError, "with a unit"),
        ({"node_mtbf": 5200}, TypeError, "with a unit"),
        ({"node_mtbf": "5 fortnights"}, ValueError, "with a unit"),
        ({"node_mtbf": "-5h"}, ValueError, "with a unit"),
        ({"node_mtbf": "0h"}, ValueError, "from a millisecond"),
        ({"node_mtbf": "5h", "nodes": 0}, ValueError, "nodes must be from 1"),
        ({"nodes": 4}, ValueError, "nodes needs node_mtbf"),
    ],
)
def test_bad_settings_are_refused_before_the_folder_is_claimed(folder, options, error, words):
    with pytest.raises(error, match=words):
        Checkpointer(folder, **options)
    assert not folder.exists()


class Run:
    """Real saves under a made-up clock. A step takes 10 s, and saves take what `pauses` says, in turn."""

    def __init__(self, patch, pauses, flush=0, slowdown=0):
        self.now = self.durable_at = 0.0
        self._pauses, self._flush, self._slowdown = iter(pauses), flush, slowdown
        self.saved, self.intervals = [], []
        patch.setattr(_pauses, "time", SimpleNamespace(monotonic=lambda: self.now))
        patch.setattr(Saver, "is_writing", property(lambda _: self.now < self.durable_at))

    def state(self):
        self.now += next(self._pauses)
        self.durable_at = self.now + self._flush
        return {"weights": torch.ones(3)}

    def train(self, ckpt, saves):
        """Notes the interval that each save was made at."""
        for step in range(1, 10_000):
            self.now += 10 + self._slowdown * (self.now < self.durable_at)
            if ckpt.maybe_save(step, self.state):
                self.saved.append(step)
                self.intervals.append(ckpt.interval)
                if len(self.saved) == saves:
                    return
        pytest.fail(f"it saved only {self.saved}")


@pytest.fixture
def planned(folder):
    """Opens a Checkpointer for a job that fails every 292,500 s. For a pause of 28 s, 4,028.6 s is best."""
    return lambda **options: Checkpointer(folder, node_mtbf="5200h", nodes=64, **options)


def test_neither_the_slow_first_save_nor_one_stall_fools_it(planned, folder, monkeypatch):
    run = Run(monkeypatch, [200, 28, 28, 900, 28])
    with planned() as ckpt:
        run.train(ckpt, 5)
    assert run.intervals == pytest.approx([300, best_interval(292_500, 50), 4028.6, 4028.6, 4028.6], abs=0.1)
    assert run.saved == steps_on_disk(folder) == [30, 568, 971, 1374, 1777]


def test_it_follows_a_pause_that_has_changed_for_good(planned, monkeypatch):
    run = Run(monkeypatch, [1] * 6 + [28] * 4)
    with planned() as ckpt:
        run.train(ckpt, 10)
    assert run.intervals[-3:] == pytest.approx([764.2, 764.2, 4028.6], abs=0.1)


def test_it_waits_out_a_flush_that_is_longer(planned, monkeypatch):
    run = Run(monkeypatch, [0.01] * 4, flush=500)
    with planned() as ckpt:
        run.train(ckpt, 4)
    assert run.intervals == pytest.approx([300, 500, 500, 500], abs=10)
    assert min(b - a for a, b in zip(run.saved, run.saved[1:])) >= 50


def test_steps_that_run_slower_beside_the_flush_count_as_pause(planned, monkeypatch):
    run = Run(monkeypatch, [8] * 3, flush=60, slowdown=5)
    with planned() as ckpt:
        run.train(ckpt, 3)
    assert ckpt.interval == pytest.approx(4028.6, abs=0.1)


@pytest.mark.parametrize("validation", [15, 600])
@pytest.mark.parametrize("then_waits", [False, True])
def test_work_after_a_manual_save_is_neither_pause_nor_flush(planned, monkeypatch, validation, then_waits):
    run = Run(monkeypatch, [28] * 20)
    with planned() as ckpt:
        for step in range(1, 30):
            run.now += 10
            ckpt.maybe_save(step, run.state)
            if step % 6 == 0:
                ckpt.save(step, run.state)
                run.now += validation
                if then_waits:
                    ckpt.wait()
        assert ckpt.interval == pytest.approx(4028.6, abs=0.1)
        assert ckpt._pauses.last.flush <= 10


def test_nor_is_long_work_after_a_save_that_was_due(planned, monkeypatch):
    run = Run(monkeypatch, [28] * 20)
    with planned(every_steps=6) as ckpt:
        for step in range(1, 30):
            run.now += 10
            if ckpt.maybe_save(step, run.state) and step % 6 == 0:
                run.now += 600
        assert ckpt.interval == pytest.approx(4028.6, abs=0.1)


def test_a_flush_that_never_ends_does_not_end_the_saves(planned, monkeypatch):
    run = Run(monkeypatch, [1, 1], flush=1e9)
    with planned(timeout=100) as ckpt:
        run.train(ckpt, 2)
    assert run.saved == [30, 70]


def test_a_schedule_beside_it_is_an_upper_limit(planned, monkeypatch):
    run = Run(monkeypatch, [28] * 4)
    with planned(every_steps=100) as ckpt:
        run.train(ckpt, 4)
    assert run.saved == [30, 100, 200, 300] and ckpt.interval == pytest.approx(4028.6, abs=0.1)


def test_a_guards_check_is_made_and_counts_as_pause(planned, monkeypatch):
    class Checker:
        def check(self):
            run.now += 20

    run, checker = Run(monkeypatch, [8] * 3), Checker()
    with planned() as ckpt:
        check_before_saves(ckpt, checker.check)
        run.train(ckpt, 3)
    assert ckpt.interval == pytest.approx(4028.6, abs=0.1)


def test_the_optimizers_wait_for_the_copy_counts_as_pause(planned, monkeypatch):
    run, model = Run(monkeypatch, []), torch.nn.Linear(4, 4)
    optimizer, finish_copy = torch.optim.SGD(model.parameters(), 0.1), Saver.finish_copy
    owed = []

    def slowly(saver):
        run.now += owed.pop() if owed else 0
        finish_copy(saver)

    monkeypatch.setattr(Saver, "finish_copy", slowly)
    with planned(every_steps=3) as ckpt:
        for step in range(1, 9):
            optimizer.step()
            owed += [28] * ckpt.maybe_save(step, {"model": model}, optimizer=optimizer)
        assert ckpt.interval == pytest.approx(4028.6, abs=0.1)


def save_by_plan(rank, folder):
    """Rank 1 always comes last, and rank 0 waits 50 s for it, which is no loss."""
    patch = pytest.MonkeyPatch()
    patch.setattr(socket, "gethostname", lambda: f"n{rank}")
    run = Run(patch, [28 if rank else 78] * 4, flush=40 * rank)
    with Checkpointer(folder, node_mtbf="162.5h") as ckpt:
        run.train(ckpt, 4)
    with pytest.raises(CheckpointError, match="disagree on node_mtbf"):
        Checkpointer(folder, node_mtbf=f"{rank + 1}h")
    return run.saved, run.intervals


def test_ranks_count_their_hosts_and_agree_on_every_save(folder):
    first, second = values_of_ranks(2, save_by_plan, folder)
    assert first == second and first[0] == steps_on_disk(folder)
    assert first[1][2:] == pytest.approx([4028.6] * 2, abs=0.1)


def test_with_the_real_clock_and_keeper(folder):
    def state():
        time.sleep(0.05)
        return {"weights": torch.ones(1000)}

    with Checkpointer(folder, node_mtbf="1s") as ckpt:
        saves = step = 0
        while saves < 3:
            step += 1
            time.sleep(0.002)
            saves += ckpt.maybe_save(step, state)
        assert ckpt.interval >= best_interval(1, 0.05)
    assert len(steps_on_disk(folder)) == 3 and Checkpointer(folder, read_only=True).interval is None
