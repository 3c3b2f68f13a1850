"""How a stored state is fitted into the caller's, and when it is refused."""

import argparse
import collections
import dataclasses
import enum

import numpy
import pytest
import torch
from backstay import Checkpointer, CheckpointError, CheckpointWarning
from torch import nn
from training import Job, assert_same, reloaded


def test_targets_that_share_memory_stay_tied_only_if_their_values_agree(folder):
    model, fresh = nn.Linear(3, 3), nn.Linear(3, 3)
    best = nn.Linear(3, 3).state_dict()
    saved = {"best": best, "model": model, "view": model.state_dict(), "sums": list(torch.arange(2.0))}
    state = {
        "best": fresh.state_dict(),
        "model": fresh,
        "view": fresh.state_dict(),
        "sums": [torch.zeros(())] * 2,
    }
    reloaded(folder, saved, state)
    assert_same([fresh.state_dict(), state["best"], state["sums"]], [model.state_dict(), best, saved["sums"]])
    assert state["view"]["weight"].data_ptr() == fresh.weight.data_ptr()
    with pytest.raises(CheckpointError, match="is tied to another"):
        reloaded(folder, nn.Sequential(model, nn.Linear(3, 3)), nn.Sequential(fresh, fresh))


def test_a_lazy_layer_takes_its_shape_from_the_checkpoint(folder):
    model = nn.Linear(3, 4)
    assert_same(reloaded(folder, model, nn.LazyLinear(4)).weight, model.weight)


class Tally:
    def __init__(self):
        self.state = {"seen": collections.defaultdict(int), "records": []}

    def state_dict(self):
        return self.state

    def load_state_dict(self, state):
        self.state = state


def test_an_object_gets_back_what_it_can_work_with(folder):
    old = Tally()
    old.state["seen"]["a"] += 1
    old.state["records"].append(argparse.Namespace(loss=2))
    state = reloaded(folder, old, Tally()).state
    assert (state["seen"]["a"], state["seen"]["b"], state["records"][0].loss) == (1, 0, 2)


class Phase(enum.Enum):
    WARM = 1
    COOL = 2


def test_enums_of_ints_and_strings_keep_their_class_in_a_list(folder):
    level = enum.IntEnum("level", "LOW HIGH")
    split = enum.Enum("split", {"TRAIN": "train", "TEST": "test"}, type=str)
    loaded = reloaded(folder, [level.HIGH, split.TEST, 2], [level.LOW, split.TRAIN, 0])
    assert loaded == [2, "test", 2]
    assert [type(item) for item in loaded] == [level, split, int]


@dataclasses.dataclass(frozen=True)
class Progress:
    phase: Phase
    best: torch.Tensor


def test_records_and_arrays_are_filled_in_place(folder):
    fresh = [Progress(Phase.WARM, torch.zeros(2)), argparse.Namespace(lr=0), numpy.zeros(3)]
    progress, arguments, array = fresh
    reloaded(folder, [Progress(Phase.COOL, torch.ones(2)), argparse.Namespace(lr=3), numpy.ones(3)], fresh)
    assert (
        progress.phase is Phase.COOL and progress.best.sum() == 2 and arguments.lr == 3 and array.sum() == 3
    )


def test_a_compiled_model_and_a_plain_one_share_checkpoints(folder):
    old, new = [nn.Sequential(nn.Linear(2, 2)) for _ in range(2)]
    expected = old[0].state_dict()
    old[0] = torch.compile(old[0])
    assert_same(reloaded(folder, torch.compile(old), new)[0].state_dict(), expected)


def test_the_model_can_be_loaded_alone(folder):
    job = Job()
    job.step()
    fresh = reloaded(folder, job.state, {"model": Job(seed=1).model})
    assert list(fresh) == ["model"]
    assert_same(fresh["model"].state_dict(), job.model.state_dict())


@pytest.mark.parametrize(
    "other, complaint",
    [
        ({"model": nn.Linear(3, 5)}, r'"model.weight" has the shape \[4, 3\], and is now \[5, 3\]'),
        ({"model": nn.Linear(3, 4).half()}, "is float32, and is now float16"),
        ({"model": nn.Linear(3, 4, bias=False)}, 'it has "model.bias", which the module lacks'),
        ({"model": nn.Linear(3, 4, device="meta")}, "meta device"),
        ({"ema": nn.Linear(3, 4)}, 'it has no "ema"'),
        ({"epoch": 0}, 'it has no "epoch"'),
        ({"model": torch.zeros(3)}, "was saved as a dict"),
        ({"optimizer": torch.optim.Adam(nn.Linear(3, 4).parameters())}, "saved by SGD, and is now Adam"),
        ({"list": [torch.zeros(1), torch.zeros(1)]}, 'it has no "list.1"'),
        ({"count": nn.Linear(3, 4)}, "was saved as a value"),
        ({"optimizer": torch.optim.SGD(reversed([*nn.Linear(3, 4).parameters()]))}, "in another order"),
    ],
)
def test_a_state_that_does_not_fit_is_refused_before_it_is_touched(folder, other, complaint):
    model = nn.Linear(3, 4)
    saved = {
        "first": torch.ones(2),
        "model": model,
        "optimizer": torch.optim.SGD(model.parameters()),
        "count": 1,
        "list": [torch.ones(1)],
    }
    fresh = {"first": torch.zeros(2), **other}
    with pytest.raises(CheckpointError, match=complaint):
        reloaded(folder, saved, fresh)
    assert fresh["first"].sum() == 0


def test_an_optimizer_of_like_parameters_in_another_order_is_refused(folder):
    model = nn.Sequential(nn.Linear(4, 4, bias=False), nn.Linear(4, 4, bias=False))
    old, new = (torch.optim.Adam([*model.parameters()][::way]) for way in (1, -1))
    with pytest.raises(CheckpointError, match="in another order"):
        reloaded(folder, {"optimizer": old, "model": model}, {"optimizer": new, "model": model})
    reloaded(folder, [model, old], [model, torch.optim.AdamW(model.parameters())])


def test_the_keys_of_a_wrapped_models_own_state_dict_fit_the_plain_module(folder):
    old, new = nn.Linear(2, 2), nn.Linear(2, 2)
    wrapped = torch.compile(nn.ModuleDict({"module": old}))
    assert_same(reloaded(folder, wrapped.state_dict(), new).weight, old.weight)


def test_without_strict_it_takes_what_fits(folder):
    old, new = nn.Linear(3, 4), nn.Linear(3, 4, bias=False).double()
    fresh = {"model": new, "epoch": 7, "modle": nn.Linear(3, 4)}
    with Checkpointer(folder) as ckpt, pytest.warns(CheckpointWarning, match='has no "modle", so') as warned:
        ckpt.save(1, {"model": old})
        assert ckpt.load(fresh, strict=False) == 1
    assert fresh["epoch"] == 7
    assert warned[0].filename == __file__
    assert_same(new.weight, old.weight.double())
