"""Pinned memory and streams, for tensors on a GPU."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from ._errors import warn

_PORTABLE = 1  # pinned for every device, and not only the current one


def pin(address: int, size: int, device: torch.device) -> bool:
    with torch.cuda.device(device):
        status = torch.cuda.cudart().cudaHostRegister(address, size, _PORTABLE)
        if int(status) == 0:
            return True
        # CUDA keeps the error for the next kernel launch to report, which must not be one of the job's.
        with contextlib.suppress(RuntimeError):
            torch.zeros(1, device=device).add_(1)
    warn(f"cannot pin {size:,} bytes (CUDA error {int(status)}), so copies from the GPU will be slower")
    return False


def unpin(address: int, device: torch.device) -> None:
    with torch.cuda.device(device):
        torch.cuda.cudart().cudaHostUnregister(address)


def mark(tensors: Iterable[torch.Tensor]) -> dict[torch.device, Any]:
    """For each of their GPUs, an event after all that is queued on its current stream."""
    devices = {tensor.device for tensor in tensors if tensor.is_cuda}
    return {device: torch.cuda.current_stream(device).record_event() for device in devices}


@functools.cache
def _side_stream(device: torch.device) -> Any:
    return torch.cuda.Stream(device)


@contextlib.contextmanager
def beside_training(marks: dict[torch.device, Any]) -> Iterator[None]:
    """Work queued in here runs after the marks, and beside whatever training has queued since."""
    with contextlib.ExitStack() as stack:
        for device, event in marks.items():
            # A new thread starts on device 0, where it must not create a context.
            torch.cuda.set_device(device)
            stream = _side_stream(device)
            stream.wait_event(event)
            stack.enter_context(torch.cuda.stream(stream))
            stack.callback(stream.synchronize)
        yield
