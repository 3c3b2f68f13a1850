"""Writes each layout of PyTorch's own checkpoints into a folder: `python make.py FOLDER`.

The folders beside this script hold some of them, from the PyTorch that each is named after.
"""

import gzip
import inspect
import os
import sys
import tempfile
import zipfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor

RANKS = 2


def plain_state():
    return {"model": {"weight": torch.arange(24.0).reshape(6, 4), "bias": torch.ones(3)}, "step": 7}


def save_files(folder):
    torch.save(plain_state(), folder / "plain.pt")
    torch.save(plain_state(), folder / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.serialization.set_crc32_options(False)
    torch.save(plain_state(), folder / "no-crc.pt")
    torch.serialization.set_crc32_options(True)
    with zipfile.ZipFile(folder / "plain.pt") as plain, zipfile.ZipFile(folder / "deflated.pt", "w") as out:
        out.comment = b"packed again"
        for name in plain.namelist():
            out.writestr(name, plain.read(name), zipfile.ZIP_DEFLATED)


def save_folders(state):
    dcp.save(state, checkpoint_id="dcp")
    dcp.async_save(state, storage_writer=dcp.FileSystemWriter("threads", thread_count=3)).result()
    dcp.save(state, storage_writer=dcp.FileSystemWriter("file-per-item", single_file_per_rank=False))
    if "use_collectives" not in inspect.signature(dcp.save).parameters:
        return
    from torch.distributed.checkpoint._extension import StreamTransformExtension
    from torch.distributed.checkpoint.filesystem import SerializationFormat

    class Gzip(StreamTransformExtension):
        registry_name = staticmethod(lambda: "stream.gzip")
        from_descriptor = staticmethod(lambda _: Gzip())

        def get_descriptor(self):
            return "stream.gzip/1"

        def transform_to(self, output):
            return gzip.GzipFile("", "wb", fileobj=output, mtime=0)

        def transform_from(self, stream):
            return gzip.GzipFile(fileobj=stream)

    dcp.save(state, checkpoint_id="per-rank", use_collectives=False)
    dcp.save(state, storage_writer=dcp.FileSystemWriter("transformed", _extensions=[Gzip()]))
    safe = dcp.FileSystemWriter("safetensors", serialization_format=SerializationFormat.SAFETENSORS)
    dcp.save(state, storage_writer=safe)


def run_rank(rank, folder, meeting):
    os.chdir(folder)  # .metadata holds the path that it was given
    dist.init_process_group("gloo", init_method=f"file://{meeting}", rank=rank, world_size=RANKS)
    state = plain_state()
    mesh = init_device_mesh("cpu", (RANKS,))
    state["model"]["weight"] = distribute_tensor(state["model"]["weight"], mesh, [Shard(0)])
    save_folders(state)
    dist.barrier()
    os._exit(0)  # PyTorch 2.6 can hang while it takes a process group down


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    out.mkdir(parents=True)
    save_files(out)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = (out, f"{scratch}/meeting")
        torch.multiprocessing.start_processes(run_rank, arguments, RANKS, start_method="fork")
