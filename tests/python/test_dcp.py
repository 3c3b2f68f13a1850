"""The writer, stager and reader under torch.distributed.checkpoint itself."""

import pytest
import torch
import torch.distributed.checkpoint as dcp
from backstay import Checkpointer, CheckpointError, CheckpointWarning, _notes
from backstay.dcp import Reader, Writer
from jobs import values_of_ranks
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from training import Job, assert_same, files_of, flip_bit, runs_on_cpu

pytestmark = pytest.mark.filterwarnings("ignore:torch.distributed is")


class App:
    """As in PyTorch's tutorial."""

    def __init__(self, job):
        self.job = job

    def state_dict(self):
        return dict(zip(("model", "optimizer"), get_state_dict(self.job.model, self.job.optimizer)))

    def load_state_dict(self, state):
        given = {"model_state_dict": state["model"], "optim_state_dict": state["optimizer"]}
        set_state_dict(self.job.model, self.job.optimizer, **given)


def save_three_ways(rank, folder, how):
    job, expected = Job(how), {}
    state = {"app": App(job), "note": ("a", torch.ones(1))}
    with Checkpointer(folder) as ckpt:
        job.step()
        dcp.save(state, storage_writer=Writer(ckpt, 1))
        expected[1] = job.numbers(buffers=False)
        job.step()
        saving = dcp.async_save(state, storage_writer=Writer(ckpt, 2))
        with torch.no_grad():
            for parameter in job.model.parameters():
                parameter.mul_(2)
            saving.result()
            for parameter in job.model.parameters():
                parameter.div_(2)
        expected[2] = job.numbers(buffers=False)
        job.step()
        ckpt.save(3, state)
        expected[3] = job.numbers(buffers=False)
    return expected


def load_both_ways(rank, folder, how, expected):
    with Checkpointer(folder, read_only=True) as ckpt:
        for step, numbers in expected.items():
            for by_dcp in (True, False):
                job = Job(how, seed=4)
                state = {"app": App(job), "note": None}
                dcp.load(state, storage_reader=Reader(ckpt, step)) if by_dcp else ckpt.load(state, step=step)
                assert_same(job.numbers(buffers=False), numbers)
                assert state["note"] == ("a", 1)


@pytest.mark.parametrize("how", ["ddp", "fsdp" if runs_on_cpu("fsdp") else "tensor"])
def test_whichever_way_it_was_saved_it_loads_either_way_at_another_size(folder, how):
    expected = values_of_ranks(4, save_three_ways, folder, how)[0]
    values_of_ranks(3, load_both_ways, folder, how, expected)
    load_both_ways(0, folder, "plain", expected)


def test_a_fresh_optimizer_loads_what_dcp_saved(folder):
    job, fresh = Job(), Job(seed=1)
    job.step()
    with Checkpointer(folder) as ckpt:
        dcp.async_save({"model": job.model, "optimizer": job.optimizer}, storage_writer=Writer(ckpt, 1))
        assert ckpt.load({"model": fresh.model, "optimizer": fresh.optimizer}) == 1
    assert_same(fresh.numbers(), job.numbers())


def test_the_reader_goes_past_damage_that_it_meets_while_loading(folder):
    with Checkpointer(folder) as ckpt:
        assert Reader(ckpt).step is None
        for step in (1, 2):
            dcp.save({"x": torch.full((1 << 18,), step), "step": step}, storage_writer=Writer(ckpt, step))
        flip_bit(files_of(folder, 2)[1])
        reader, state = Reader(ckpt), {"x": torch.zeros(1 << 18, dtype=torch.int64), "step": 0}
        assert reader.step == 2
        with pytest.warns(CheckpointWarning, match="rank-00000.part"):
            dcp.load(state, storage_reader=reader)
    assert reader.step == state["step"] == 1 and state["x"].eq(1).all()


class Halving(dcp.DefaultSavePlanner):
    def transform_object(self, item, value):
        value = super().transform_object(item, value)
        return {"a": lambda: value / 2, "b": lambda: value.t()}.get(item.index.fqn, lambda: value)()


def test_a_planner_of_the_users_own_decides_what_is_stored(folder):
    state = {name: torch.randn(99, 99) for name in "abc"}
    with Checkpointer(folder) as ckpt:
        dcp.async_save(state, storage_writer=Writer(ckpt, 1), planner=Halving()).result()
        ckpt.load(loaded := {})
    assert_same(loaded, {"a": state["a"] / 2, "b": state["b"].t(), "c": state["c"]})


def test_a_failed_write_reaches_dcps_future(folder):
    with Checkpointer(folder) as ckpt:
        (folder / "gen-000001/step-000000001.partial").touch()
        with pytest.raises(dcp.CheckpointException, match="Not a directory"):
            dcp.async_save({"a": torch.ones(1)}, storage_writer=Writer(ckpt, 1)).result()
        with pytest.raises(CheckpointError, match="no checkpoint_id"):
            dcp.save({}, storage_writer=Writer(ckpt, 2), checkpoint_id=folder)


def test_the_launcher_is_told_of_each_save_once(folder, monkeypatch):
    notes = []
    monkeypatch.setattr(_notes, "listeners", [lambda kind, details: notes.append((kind, details))])
    with Checkpointer(folder) as ckpt:
        dcp.save({"w": torch.ones(2)}, storage_writer=Writer(ckpt, 1))
        dcp.async_save({"w": torch.ones(2)}, storage_writer=Writer(ckpt, 2)).result()
    assert [details["step"] for kind, details in notes if kind == "saved"] == [1, 2]
