"""What the tests of the adapters share."""

from collections.abc import Mapping

import torch
from backstay import Checkpointer
from backstay._overlap import Overlap


class Crash(Exception):
    pass


def saved_steps(folder):
    with Checkpointer(folder, read_only=True) as checkpointer:
        return checkpointer.steps()


def damage(folder, *steps):
    """Flips a bit in the first block of data of each."""
    for step in steps:
        part = max(folder.glob(f"gen-*/step-{step:09}/rank-00000.part"))
        with part.open("r+b") as file:
            first = file.read(1)[0]
            file.seek(0)
            file.write(bytes([first ^ 1]))


def watch_overlap(monkeypatch):
    """The set that it returns gathers the names of the tensors whose copy was left for later."""
    names, split = set(), Overlap.split

    def watched(*given):
        now, later = split(*given)
        names.update(shard.name for shard in later)
        return now, later

    monkeypatch.setattr(Overlap, "split", watched)
    return names


def plain(value):
    """With each tensor as its bytes, so that == compares bit for bit. For a DTensor it is a collective."""
    if torch.is_tensor(value):
        whole = value.full_tensor() if hasattr(value, "full_tensor") else value
        return str(whole.dtype), whole.detach().reshape(-1).view(torch.uint8).numpy().tobytes()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, (list, tuple)) else value


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    different = [key for key in expected if found[key] != expected[key]]
    assert not different, f"these differ: {different}"
