"""What a state may hold, and how it is fitted into the caller's."""

import argparse
import collections
import dataclasses
import enum
import math
import os
import pickle
import random
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy
import pytest
import torch
from backstay import Checkpointer, CheckpointError, CheckpointWarning, RandomState, _snapshot, _stored
from torch import nn
from training import Job, assert_same, files_of


def reloaded(folder, saved, fresh, **options):
    with Checkpointer(folder) as ckpt:
        ckpt.save(1, saved)
    with Checkpointer(folder) as ckpt:
        assert ckpt.load(fresh, **options) == 1
    return fresh


def test_a_resumed_run_is_the_uninterrupted_one(folder):
    job = Job()
    with Checkpointer(folder) as ckpt:
        assert ckpt.load(job.state) is None
        for step in range(1, 8):
            job.step()
            if step == 3:
                ckpt.save(step, job.state)
    resumed = Job(seed=5)
    with Checkpointer(folder) as ckpt:
        for _ in range(ckpt.load(resumed.state), 7):
            resumed.step()
    assert_same(resumed.numbers(), job.numbers())


VALUES = [
    *(
        None,
        True,
        -7,
        2**63,
        -(10**40),
        0.1,
        -0.0,
        math.inf,
        1 + 2j,
        "",
        "é\ud800\0",
        b"\xff",
        bytearray(b"a"),
    ),
    *([], (), {}, [1, [2.5, (True, None)]], {1, "a"}, frozenset({(1, 2)}), range(1, 9, 2), Path("a/b")),
    *({1: "a", "1": "b", (2, 3): None, None: 0}, {"tensor": "no"}, collections.Counter({3: 2})),
    *(collections.OrderedDict(b=1, a=2), collections.deque([1, 2], maxlen=3)),
    *(torch.Size([2, 3]), torch.bfloat16, torch.device("cuda:1")),
    *(
        numpy.float32(0.1),
        numpy.float64(2),
        numpy.bool_(True),
        numpy.str_(""),
        numpy.arange(6).reshape(2, 3).T,
    ),
]


def test_plain_values_come_back_with_their_types(folder):
    assert repr(reloaded(folder, {"values": VALUES, "nan": math.nan}, {})) == repr(
        {"values": VALUES, "nan": math.nan}
    )


def tensors(seed):
    torch.manual_seed(seed)
    flat = torch.randn(600_000)
    dtypes = [torch.bool, torch.int8, torch.int64, torch.bfloat16, torch.float64, torch.complex64]
    return {
        **{str(dtype): (torch.randn(5, 3) * 9).to(dtype) for dtype in dtypes},
        "float8": torch.randn(7).to(torch.float8_e4m3fn),
        "scalar": torch.randn(()),
        "empty": torch.zeros(0, 3),
        "transposed": torch.randn(400, 300).t(),
        "strided": torch.randn(100)[3::7],
        "channels last": torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),
        "conjugate": torch.randn(4, dtype=torch.complex64).conj(),
        "parameter": nn.Parameter(torch.randn(3)),
        "views": [flat[1:300_001], flat[300_001:]],
        "in a tuple": (torch.randn(2), 3),
        1: torch.randn(2),
        "1": torch.randn(2),
    }


def as_bytes(state):
    if isinstance(state, torch.Tensor):
        plain = state.detach().resolve_conj().contiguous().view(-1)
        return state.shape, state.dtype, plain.view(torch.uint8).numpy().tobytes() if len(plain) else b""
    if isinstance(state, (list, tuple)):
        return [as_bytes(item) for item in state]
    return {key: as_bytes(item) for key, item in state.items()} if isinstance(state, dict) else state


def test_tensors_of_every_layout_are_filled_in_place_or_made_anew(folder):
    fresh = tensors(2)
    before = {key: item.data_ptr() for key, item in fresh.items() if torch.is_tensor(item)}
    assert as_bytes(reloaded(folder, tensors(1), fresh)) == as_bytes(tensors(1))
    assert {key: fresh[key].data_ptr() for key in before} == before
    assert as_bytes(reloaded(folder, tensors(1), {})) == as_bytes(tensors(1))


def test_the_state_may_change_as_soon_as_save_returns(folder):
    state = {"weights": torch.ones(4_000_000), "history": [1]}
    with Checkpointer(folder) as ckpt:
        ckpt.save(1, state)
        state["weights"].zero_()
        state["history"].append(2)
        ckpt.load(state)
    assert state["weights"].min() == 1 and state["history"] == [1]


def test_a_state_may_grow_and_shrink_between_saves(folder):
    with Checkpointer(folder) as ckpt:
        for step, size in enumerate([10, 5_000_000, 0, 100, 9_000_000]):
            saved, fresh = {"x": torch.randn(size)}, {}
            ckpt.save(step, saved)
            assert ckpt.load(fresh) == step
            assert_same(fresh, saved)


def test_tensors_that_arrive_in_batches_as_from_a_gpu_keep_every_byte(folder, monkeypatch):
    """A strided tensor is put in place by PyTorch and summed afterwards, as one on a GPU is."""
    monkeypatch.setattr(_snapshot, "_BATCH_BYTES", 3000)
    chance = random.Random(0)
    saved = [torch.randn(chance.choice([3, 31, 501]), chance.randrange(2, 300)) for _ in range(60)]
    saved = [tensor.t() if chance.random() < 0.8 else tensor for tensor in saved]
    assert_same(reloaded(folder, saved, []), saved)
    monkeypatch.setattr(_stored, "_BATCH_BYTES", 3000)
    assert_same(reloaded(folder, saved, [torch.empty_like(tensor) for tensor in saved]), saved)


def test_a_tensor_that_another_thread_keeps_changing_leaves_the_checkpoint_sound(folder):
    replay, over = torch.zeros(1 << 16), threading.Event()
    thread = threading.Thread(target=lambda: [replay.add_(1) for _ in iter(over.is_set, True)])
    thread.start()
    try:
        with Checkpointer(folder) as ckpt:
            for step in range(20):
                ckpt.save(step, {"replay": replay})
                ckpt.load({}, step=step)
    finally:
        over.set()
        thread.join()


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


def test_tied_tensors_are_stored_once(folder):
    weight = torch.randn(1 << 18)
    assert_same(reloaded(folder, {"a": weight, "b": weight.detach()}, {}), {"a": weight, "b": weight})
    assert files_of(folder, 1)[1].stat().st_size < 1.1 * weight.nbytes


@pytest.mark.parametrize(
    "make",
    [
        lambda parameters: torch.optim.SGD(parameters, lr=0.1, momentum=0.9),
        lambda parameters: torch.optim.Adam(parameters, amsgrad=True, lr=torch.tensor(0.1), foreach=False),
        lambda parameters: torch.optim.AdamW(parameters, fused=True),
        torch.optim.Adafactor,
        torch.optim.Adagrad,
        torch.optim.NAdam,
        lambda parameters: torch.optim.LBFGS(parameters, max_iter=3),
    ],
)
@pytest.mark.parametrize("as_dicts", [False, True])
def test_a_fresh_optimizer_goes_on_as_the_old_one(folder, make, as_dicts):
    def step(model, optimizer):
        def loss():
            optimizer.zero_grad()
            value = model(torch.eye(4)).cos().sum()
            value.backward()
            return value

        optimizer.step(loss)

    old, new = [(model := nn.Linear(4, 3), make(model.parameters())) for _ in range(2)]
    step(*old)
    if as_dicts:
        dicts = reloaded(folder, [part.state_dict() for part in old], [part.state_dict() for part in new])
        for part, state in zip(new, dicts):
            part.load_state_dict(state)
    else:
        reloaded(folder, list(old), list(new))
    step(*old)
    step(*new)
    assert_same(new[0].state_dict(), old[0].state_dict())


def test_float32_moments_of_bfloat16_weights_are_not_rounded(folder):
    old, new = [torch.optim.Adam([nn.Parameter(torch.ones(3, dtype=torch.bfloat16))]) for _ in range(2)]
    old.state[old.param_groups[0]["params"][0]] = {"step": torch.tensor(1.0), "exp_avg": torch.randn(3)}
    assert_same(reloaded(folder, old, new).state_dict()["state"], old.state_dict()["state"])


def test_the_momentum_of_a_sparse_gradient_comes_back(folder):
    old, new = [torch.optim.SGD(nn.Embedding(9, 2, sparse=True).parameters(), 0.1, 0.9) for _ in range(2)]
    nn.functional.embedding(
        torch.tensor([1, 1, 4]), old.param_groups[0]["params"][0], sparse=True
    ).sum().backward()
    old.step()
    assert_same(reloaded(folder, old, new).state_dict()["state"], old.state_dict()["state"])


def test_generators_go_on_where_they_were(folder):
    def draw(state):
        own = [
            torch.rand(1, generator=state[0]).item(),
            state[1].random(),
            state[2].random(),
            state[3].rand(),
        ]
        return [*own, torch.rand(1).item(), random.random(), numpy.random.rand()]

    state = [
        torch.Generator(),
        random.Random(),
        numpy.random.default_rng(),
        numpy.random.RandomState(),
        RandomState(),
    ]
    with Checkpointer(folder) as ckpt:
        ckpt.save(1, state)
        expected = draw(state)
        ckpt.load(state)
    assert draw(state) == expected


class Phase(enum.Enum):
    WARM = 1
    COOL = 2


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
    with pytest.warns(CheckpointWarning, match='has no "modle", so') as warned:
        assert reloaded(folder, {"model": old}, fresh, strict=False)["epoch"] == 7
    assert warned[0].filename == __file__
    assert_same(new.weight, old.weight.double())


def test_what_would_need_code_to_load_is_refused_and_the_next_save_works(folder):
    loop = []
    loop.append(loop)
    with Checkpointer(folder) as ckpt:
        with pytest.raises(CheckpointError, match=r'cannot save "a.hook", a builtins.function'):
            ckpt.save(1, {"a": {"hook": lambda: 0}})
        with pytest.raises(CheckpointError, match="holds itself"):
            ckpt.save(1, loop)
        ckpt.save(1, {"a": 1})
        assert ckpt.load({}) == 1


def test_a_load_unpickles_nothing(folder, monkeypatch):
    job = Job()
    job.step()
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    monkeypatch.delattr(torch, "load")
    reloaded(folder, job.state, Job().state)


@pytest.mark.parametrize(
    "options",
    [{"keep": 0}, {"keep": 1.5}, {"keep_every": 5}, {"timeout": "1m"}, {"timeout": math.nan}, {"grace": 5}],
)
def test_a_bad_argument_is_named_before_anything_is_made(folder, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Checkpointer(folder, **options)
    assert not folder.exists()


def test_misuse_is_named(folder, monkeypatch):
    with Checkpointer(folder) as ckpt:
        with pytest.raises(TypeError, match="step must be a whole number, not a dict"):
            ckpt.save({}, 1)
        with pytest.raises(ValueError, match="needs every_steps"):
            ckpt.maybe_save(1, {})
        ckpt.save(torch.tensor(3), {})
    with pytest.raises(CheckpointError, match="closed"):
        ckpt.save(4, {})
    with pytest.raises(ValueError, match="inside a folder of checkpoints"):
        Checkpointer(files_of(folder, 3)[0].parent)
    with pytest.raises(ValueError, match="replicate"):
        Checkpointer("s3://bucket/run")
    with pytest.raises(CheckpointError, match="not a folder"):
        Checkpointer(__file__)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(CheckpointError, match="after init_process_group"):
        Checkpointer(folder)


def test_checkpoints_of_another_kind_are_not_passed_over_in_silence(folder):
    folder.mkdir()
    torch.save({}, folder / "step_100.pt")
    with Checkpointer(folder) as ckpt, pytest.warns(CheckpointWarning, match="step_100.pt"):
        assert ckpt.load({}) is None


def test_a_wrong_folder_is_not_taken_for_a_first_start(folder, tmp_path):
    reloaded(folder, {}, {})
    with pytest.warns(CheckpointWarning, match="its folder ckpt may be the one"):
        Checkpointer(tmp_path, read_only=True).load({})
    shutil.copytree(files_of(folder, 1)[0].parent, tmp_path / "best")
    with pytest.raises(CheckpointError, match="is one checkpoint"):
        Checkpointer(tmp_path / "best", read_only=True).load({})


def test_a_last_save_that_fails_at_exit_fails_the_program(folder):
    script = "import backstay, os, sys; ckpt = backstay.Checkpointer(sys.argv[1]); "
    script += "os.rename(sys.argv[1], sys.argv[2]); ckpt.save(4, {}); print('end')"
    done = subprocess.run(
        [sys.executable, "-c", script, folder, f"{folder}2"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (1, "end\n") and "step 4 was not saved" in done.stderr


@pytest.mark.skipif(".venv" not in sys.prefix, reason="only .venv has the package installed")
def test_the_installed_package_saves_at_exit_without_close(folder):
    script = "import backstay, sys; ckpt = backstay.Checkpointer(sys.argv[1]); ckpt.save(4, {'a': 1})"
    clean = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "BACKSTAY_ENGINE")
    }
    done = subprocess.run([sys.executable, "-Werror", "-c", script, folder], env=clean, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert Checkpointer(folder, read_only=True).load({}) == 4
