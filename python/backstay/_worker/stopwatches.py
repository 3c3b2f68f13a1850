"""Marks in time, as the device that trains sees it."""

from __future__ import annotations

import contextlib
import os
import time
from typing import Any

import torch


class CpuStopwatch:
    every = 1  # of this many steps, one is timed

    def __init__(self) -> None:
        self._scheduler: int | None = None
        with contextlib.suppress(OSError):
            self._scheduler = os.open("/proc/thread-self/schedstat", os.O_RDONLY)

    def describe(self) -> dict[str, str]:
        return {}

    def follow_stream(self) -> bool:
        return False

    def mark(self) -> tuple[float, float]:
        """The time, and how much of it this thread has stood in line for a core."""
        queued = self._queued()
        while True:  # it may lose its core between the two readings
            now, before, queued = time.perf_counter(), queued, self._queued()
            if queued == before:
                return now, queued

    def is_reached(self, _: Any) -> bool:
        return True

    def between(self, first: tuple[float, float], last: tuple[float, float]) -> tuple[float, float]:
        """The seconds, and those of them that a busy machine did not take."""
        whole = last[0] - first[0]
        return whole, whole - (last[1] - first[1])

    def _queued(self) -> float:
        if self._scheduler is not None:
            with contextlib.suppress(OSError, IndexError, ValueError):
                return int(os.pread(self._scheduler, 80, 0).split()[1]) / 1e9
        return 0.0


class CudaStopwatch:
    """The host runs ahead of the GPU, so marks are events on the training stream. Nothing waits for one."""

    every = 4

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.current_stream(device)

    def describe(self) -> dict[str, str]:
        uuid = getattr(torch.cuda.get_device_properties(self._device), "uuid", "")
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
        index = self._device.index or 0
        name = visible[index].strip() if index < len(visible) else ""
        return {"gpu": name if name.isdigit() else str(index), "gpu_uuid": f"GPU-{uuid}" if uuid else ""}

    def follow_stream(self) -> bool:
        """True if training has moved to another, as it does after a graph's warm-up."""
        before, self._stream = self._stream, torch.cuda.current_stream(self._device)
        return bool(before != self._stream)

    def mark(self) -> Any:
        """None while a graph is captured."""
        if torch.cuda.is_current_stream_capturing():
            return None
        event = torch.cuda.Event(enable_timing=True)
        event.record(self._stream)
        return event

    def is_reached(self, mark: Any) -> bool:
        return not torch.cuda.is_current_stream_capturing() and bool(mark.query())

    def between(self, first: Any, last: Any) -> tuple[float, float]:
        seconds = first.elapsed_time(last) / 1000
        return seconds, seconds
