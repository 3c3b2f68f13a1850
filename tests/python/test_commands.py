"""`backstay checkpoint` against files of the real PyTorch, and its exports against the real safetensors."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from backstay import Checkpointer
from jobs import values_of_ranks
from safetensors import safe_open
from safetensors.torch import load_file
from torch import nn

MAKE_FOREIGN = Path(__file__).parents[1] / "data/checkpoints/foreign/make.py"
DTYPES = """float64 float32 float16 bfloat16 int64 int32 int16 int8 uint64 uint32 uint16 uint8 bool
    float8_e4m3fn float8_e5m2""".split()
NEWER_DTYPES = "complex64 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu float4_e2m1fn_x2".split()


@pytest.fixture
def checkpoint(program):
    def run(*words):
        line = [program, "checkpoint", *map(str, words), "--json"]
        done = subprocess.run(line, capture_output=True, text=True, timeout=60)
        assert done.stdout, done.stderr
        return {**json.loads(done.stdout), "exit": done.returncode}

    return run


def test_no_layout_of_pytorch_raises_a_false_alarm(checkpoint, folder):
    subprocess.run([sys.executable, "-W", "ignore", MAKE_FOREIGN, folder], check=True, timeout=120)
    found = {Path(one["path"]).name: one["status"] for one in checkpoint("verify", folder)["checkpoints"]}
    unchecked = {"legacy.pt", "no-crc.pt", "safetensors", "transformed"}
    assert found == {path.name: "unknown" if path.name in unchecked else "sound" for path in folder.iterdir()}


def test_each_flipped_byte_of_torch_save_is_noticed_or_harmless(checkpoint, tmp_path):
    state = {"w": torch.arange(9.0), "none": torch.empty(0), "step": 3}
    torch.save(state, tmp_path / "whole")
    whole = (tmp_path / "whole").read_bytes()
    for at in range(len(whole)):
        (tmp_path / f"{at}.pt").write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
    for one in checkpoint("verify", tmp_path)["checkpoints"]:
        if one["status"] != "damaged":
            torch.testing.assert_close(torch.load(one["path"], weights_only=True), state, rtol=0, atol=0)


def test_a_member_that_spans_many_reads_is_checked_to_its_end(checkpoint, tmp_path):
    path = tmp_path / "large.pt"
    torch.save({"layers": {"big": torch.rand(3_000_001)}}, path)
    assert checkpoint("verify", path)["exit"] == 0
    with path.open("r+b") as file:
        file.seek(11_999_000)
        file.write(bytes(64))
    verified = checkpoint("verify", path)
    assert verified["exit"] == 1
    assert "tensor layers.big" in verified["checkpoints"][0]["flaws"][0]["message"]


def tied_model(seed):
    torch.manual_seed(seed)
    model = nn.Sequential(nn.Embedding(11, 6), nn.BatchNorm1d(6), nn.Linear(6, 11))
    model[2].weight = model[0].weight
    return model


def test_an_export_of_the_model_fits_load_state_dict(checkpoint, folder, tmp_path):
    model, fresh, out = tied_model(1), tied_model(2), tmp_path / "model.safetensors"
    with Checkpointer(folder) as ckpt:
        ckpt.save(5, {"model": model.state_dict(), "extra": torch.ones(2), "epoch": 3})
    assert checkpoint("export", folder, "--only", "model", "-o", out)["left_out"] == []
    fresh.load_state_dict(load_file(out))
    torch.testing.assert_close(fresh.state_dict(), model.state_dict(), rtol=0, atol=0)
    with safe_open(out, "pt") as file:
        metadata = file.metadata()
    assert (metadata["format"], metadata["step"], metadata["generation"]) == ("pt", "5", "1")
    assert ["epoch", 3] in json.loads(metadata["state"])["dict"]


def test_every_dtype_of_safetensors_is_exported_bit_for_bit(checkpoint, folder, tmp_path):
    import safetensors

    is_new = tuple(map(int, safetensors.__version__.split(".")[:2])) >= (0, 8)
    names = [name for name in DTYPES + NEWER_DTYPES * is_new if hasattr(torch, name)]
    state = {name: torch.randint(2, (3, 16), dtype=torch.uint8).view(getattr(torch, name)) for name in names}
    with Checkpointer(folder) as ckpt:
        ckpt.save(1, {**state, "wide": torch.ones(2, dtype=torch.complex128)})
    exported = checkpoint("export", folder, "-o", tmp_path / "out")
    assert [left["name"] for left in exported["left_out"]] == ["wide"]
    loaded = load_file(tmp_path / "out")
    for name, tensor in state.items():
        assert loaded[name].dtype == tensor.dtype
        assert torch.equal(loaded[name].view(torch.uint8), tensor.view(torch.uint8))


def whole_tensors():
    torch.manual_seed(0)
    return {"rows": torch.rand(7, 5), "columns": torch.rand(4, 8, 3), "few": torch.rand(2, 9)}


def save_sharded(rank, folder):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import Shard, distribute_tensor

    mesh = init_device_mesh("cpu", (dist.get_world_size(),))
    state = {
        name: distribute_tensor(tensor, mesh, [Shard(int(name == "columns"))])
        for name, tensor in whole_tensors().items()
    }
    state["copies"] = [torch.full((70_000,), float(i)) for i in range(6)]
    with Checkpointer(folder) as ckpt:
        ckpt.save(2, {**state, "own": torch.tensor(rank + 10)})


def test_shards_and_replicas_of_three_ranks_are_exported_whole(checkpoint, folder, tmp_path):
    values_of_ranks(3, save_sharded, folder)
    assert checkpoint("verify", folder)["checkpoints"][0]["ranks"] == 3
    assert checkpoint("export", folder, "-o", tmp_path / "out")["per_rank"] == ["own"]
    copies = {f"copies.{i}": torch.full((70_000,), float(i)) for i in range(6)}
    expected = {**whole_tensors(), **copies, "own": torch.tensor(10)}
    torch.testing.assert_close(load_file(tmp_path / "out"), expected, rtol=0, atol=0)


def test_a_load_takes_what_revoke_and_prune_say_is_left(checkpoint, folder):
    with Checkpointer(folder) as ckpt:
        for step in range(1, 5):
            ckpt.save(step, {"w": torch.tensor(step)})
    assert checkpoint("revoke", folder, "--from", 3)["load"]["step"] == 2
    assert [one["step"] for one in checkpoint("prune", folder, "--keep", 1)["removed"]] == [1]
    state = {"w": torch.tensor(0)}
    with pytest.warns(Warning, match="revoked"), Checkpointer(folder) as ckpt:
        assert ckpt.load(state) == state["w"] == 2
