"""What a state may hold."""

import collections
import math
import pickle
import random
import threading
from pathlib import Path

import numpy
import pytest
import torch
from backstay import Checkpointer, CheckpointError, RandomState, _snapshot, _stored
from torch import nn
from training import Job, assert_same, files_of, reloaded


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
