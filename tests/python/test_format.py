"""The stored sample of each format version loads whole. Never write one anew.

Format 1 is of two ranks: steps 10 and 20 in generation 1, of which 20 is revoked; a withdrawn generation 2;
and step 15 in generation 3. Each holds state_at() of its step.
"""

import collections
import math
import shutil
import subprocess
from pathlib import Path

import numpy
import pytest
import torch
from backstay import Checkpointer, CheckpointError, CheckpointWarning
from jobs import values_of_ranks
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor
from training import assert_same

SAMPLE = Path(__file__).resolve().parents[1] / "data/checkpoints/format-1"
VALUES = [
    *(
        None,
        True,
        2**70,
        0.1,
        -math.inf,
        1j,
        "é",
        b"\xff",
        bytearray(b"a"),
        (1,),
        {1},
        frozenset({2}),
        range(3),
    ),
    *(collections.OrderedDict(a=1), collections.Counter({3: 2}), collections.deque([1], 2), {(1, 2): None}),
    *(torch.Size([2]), torch.bfloat16, torch.device("cpu"), Path("a"), numpy.int8(3), numpy.arange(2.0)),
]


def state_at(step, rank, mesh=None):
    model = torch.nn.Linear(2, 3)
    model.load_state_dict({"weight": torch.arange(6.0).view(3, 2) + step, "bias": torch.zeros(3)})
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.9)
    optimizer.state[model.weight]["momentum_buffer"] = torch.full((3, 2), step / 4)
    columns = torch.arange(15).view(3, 5).bfloat16() + step
    tensors = {
        "columns": distribute_tensor(columns, mesh, [Shard(1)]) if mesh else columns,
        "replica": torch.arange(2048) + step,
        "own": torch.tensor(rank),
        "sparse": torch.eye(2).to_sparse(),
    }
    return {"model": model, "optimizer": optimizer, "tensors": tensors, "values": list(VALUES)}


def check(rank, folder, sharded):
    mesh = init_device_mesh("cpu", (2,)) if sharded else None
    with Checkpointer(folder, read_only=True) as ckpt:
        for wanted, step in [(None, 15), (10, 10)]:
            state, expected = {**state_at(0, 9, mesh), "values": None}, state_at(step, rank)
            assert ckpt.load(state, step=wanted) == step
            if sharded:
                state["tensors"]["columns"] = state["tensors"]["columns"].full_tensor()
            assert_same(state["tensors"], expected["tensors"])
            assert_same(state["model"].state_dict(), expected["model"].state_dict())
            assert_same(state["optimizer"].state_dict()["state"], expected["optimizer"].state_dict()["state"])
            assert repr(state["values"]) == repr(VALUES)


def test_format_1_loads_verifies_and_can_be_carried_on(folder, program):
    shutil.copytree(SAMPLE, folder)
    values_of_ranks(2, check, folder, True)
    check(0, folder, False)
    subprocess.run([program, "checkpoint", "verify", folder], check=True)
    with Checkpointer(folder) as ckpt:
        with pytest.raises(CheckpointError, match="a spike"), pytest.warns(CheckpointWarning):
            ckpt.load({}, step=20)
        ckpt.save(16, {})
        ckpt.wait()
        assert ckpt.steps() == [10, 15, 16]
