"""Saves one state of random tensors in each of the named formats, for verify.py and replication.py."""

import argparse
import warnings
from pathlib import Path

import torch
import torch.distributed.checkpoint as dcp
from backstay import Checkpointer

TENSORS = 256


def save(kind: str, state: dict[str, torch.Tensor], path: Path) -> None:
    if kind == "backstay":
        with Checkpointer(path) as checkpointer:
            checkpointer.save(1, state)
    elif kind == "dcp":
        dcp.save(state, checkpoint_id=path)
    else:
        torch.save(state, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="takes each under the name of its format")
    parser.add_argument("size", type=int, help="in MiB")
    parser.add_argument("formats", nargs="+", choices=["backstay", "dcp", "torch.pt"])
    given = parser.parse_args()
    warnings.filterwarnings("ignore", "torch.distributed is disabled")
    tensors = {f"w{number}": torch.rand((given.size << 20) // TENSORS // 4) for number in range(TENSORS)}
    for name in given.formats:
        save(name, tensors, given.folder / name)
