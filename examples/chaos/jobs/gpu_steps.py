"""Multiplies matrices on a GPU, and counts its steps in the file that it is given. Under torchrun, each step
also sums the result over all ranks through NCCL."""

import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist


def main() -> None:
    steps = Path(sys.argv[1])
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
    if "RANK" in os.environ:
        dist.init_process_group("nccl")
    matrix = torch.rand(8192, 8192, device="cuda", dtype=torch.float16)
    step = int(steps.read_text()) if steps.exists() else 0
    while True:
        product = matrix @ matrix
        if dist.is_initialized():
            dist.all_reduce(product)
        torch.cuda.synchronize()
        step += 1
        if os.environ.get("RANK", "0") == "0":
            steps.with_suffix(".new").write_text(f"{step}\n")
            steps.with_suffix(".new").replace(steps)


if __name__ == "__main__":
    main()
