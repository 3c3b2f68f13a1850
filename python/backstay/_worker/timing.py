"""Divides each step into loading data, waiting for other ranks, and this rank's own work."""

from __future__ import annotations

import _thread
import statistics
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

import torch

from . import collectives
from .stopwatches import CpuStopwatch, CudaStopwatch
from .wire import Message
from .wrapping import is_compiling, surround

_STEPS_IN_A_WINDOW = 10
_MOST_UNREAD = 256  # steps that the device has yet to reach
_MOST_SPANS = 10_000  # in one step; an evaluation may hold any number
_COLLECTIVES = (
    *("allreduce", "allreduce_coalesced", "allgather", "_allgather_base", "all_gather_single", "broadcast"),
    *("reduce", "gather", "scatter", "reduce_scatter", "_reduce_scatter_base", "reduce_scatter_single"),
    *("alltoall", "alltoall_base", "all_to_all_single", "barrier", "send", "recv"),
    *(
        "gather_single",
        "recv_anysource",
        "allgather_into_tensor_coalesced",
        "reduce_scatter_tensor_coalesced",
    ),
    *("all_gather_single_coalesced", "reduce_scatter_single_coalesced", "_end_coalescing"),
)

Span = tuple[str, Any, Any]  # its kind, and the marks of its start and end


class Timing:
    def __init__(self, device: torch.device, send: Callable[[Message], None]) -> None:
        is_cuda = device.type == "cuda"
        self._watch: CpuStopwatch | CudaStopwatch = CudaStopwatch(device) if is_cuda else CpuStopwatch()
        self.gpu = self._watch.describe()
        self.samples = 0
        self._send = send
        self._thread = _thread.get_ident()
        self._start: Any = None  # of this step, if it is timed
        self._spans: list[Span] = []
        self._open: tuple[str, Any] | None = None
        self._pause: Any = None
        self._unread: deque[tuple[int, Any, Any, list[Span]]] = deque()
        self._window: list[dict[str, float]] = []
        self._hooks: list[Any] = []
        self._is_backward_watched = False
        self._surround_waits(is_cuda)

    def watch(self, parameters: list[torch.Tensor]) -> None:
        """DDP waits inside backward(), in a callback. Any gradient lets us queue one before it."""

        def on_gradient(_: Any) -> None:
            if not is_compiling() and self._start is not None and not self._is_backward_watched:
                self._is_backward_watched = True
                _after_backward(self._on_backward_computed)

        on_gradient.__torch_unserializable__ = True  # type: ignore[attr-defined]
        self._unhook()
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            some = parameters[:: -(-len(parameters) // 3) or 1] + parameters[-1:]
            self._hooks = [parameter.register_hook(on_gradient) for parameter in some]

    def stop(self) -> None:
        self._unhook()
        self._start = None

    def pause(self, begins: bool) -> None:
        if begins:
            self._pause = self._enter("pause")
        elif self._pause is not None:
            self._leave(self._pause)

    def end_step(self, step: int) -> None:
        times_next = step % self._watch.every == 0 and len(self._unread) < _MOST_UNREAD
        mark = self._watch.mark() if times_next or self._start is not None else None
        if mark is not None and self._start is not None:
            self._unread.append((step, self._start, mark, self._spans))
        if times_next and self._watch.follow_stream():
            mark = self._watch.mark()
        self._start, self._spans, self._open = mark if times_next else None, [], None
        self._is_backward_watched = False
        while self._unread and self._watch.is_reached(self._unread[0][2]):
            self._read(*self._unread.popleft())

    def _surround_waits(self, is_cuda: bool) -> None:
        surround(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", self._enter_data, self._leave)
        if not torch.distributed.is_available():
            return
        waits = [(torch.distributed.Work, "wait"), (torch.distributed, "_broadcast_coalesced")]
        if is_cuda:  # NCCL may run on the caller's stream, and FSDP waits for another one
            waits.append((torch.cuda.Stream, "wait_event"))
            # A subclass in Python would take our wrappers for its own methods, and never return.
            if all(type(group) is torch.distributed.ProcessGroup for group in collectives.groups()):
                waits += [(torch.distributed.ProcessGroup, name) for name in _COLLECTIVES]
        if functional := sys.modules.get("torch.distributed._functional_collectives"):  # as DTensor's
            waits += [(functional.AsyncCollectiveTensor, name) for name in ("trigger_wait", "wait")]
        for owner, name in waits:
            surround(owner, name, lambda *_: self._enter("wait"), self._leave)

    def _unhook(self) -> None:
        while self._hooks:
            self._hooks.pop().remove()

    def _enter_data(self, iterator: Any, *_: Any) -> Any:
        self.samples += getattr(getattr(iterator, "_index_sampler", None), "batch_size", None) or 1
        return self._enter("data")

    def _enter(self, kind: str) -> Any:
        if self._start is None or self._open is not None:
            return None
        if _thread.get_ident() != self._thread and torch._C._current_graph_task_id() == -1:
            return None  # a thread in the background holds up no step
        mark = self._watch.mark()
        if mark is None or len(self._spans) > _MOST_SPANS:
            self._start = None
            return None
        self._open = (kind, mark)
        return self._open

    def _leave(self, opened: Any) -> None:
        if opened is self._open and opened is not None:
            self._open = None
            if (mark := self._watch.mark()) is not None:
                self._spans.append((opened[0], opened[1], mark))

    def _on_backward_computed(self) -> None:
        self._is_backward_watched = False
        opened = self._enter("wait")
        _after_backward(lambda: self._leave(opened))

    def _read(self, step: int, start: Any, end: Any, spans: list[Span]) -> None:
        whole, own = self._watch.between(start, end)
        parts = {"step": whole, "compute": own, "data": 0.0, "wait": 0.0, "pause": 0.0}
        for kind, first, last in spans:
            whole, own = self._watch.between(first, last)
            parts[kind] += whole
            parts["compute"] -= own
        self._window.append(parts)
        # By the step's number, so that all ranks have the same windows.
        number, place = divmod((step - 1) // self._watch.every, _STEPS_IN_A_WINDOW)
        if place == _STEPS_IN_A_WINDOW - 1:
            names = ("step", "compute", "data", "wait")
            medians = {name: max(statistics.median(one[name] for one in self._window), 0) for name in names}
            self._window.clear()
            self._send({"is": "window", "number": number, **medians})


def _after_backward(callback: Callable[[], None]) -> None:
    torch.autograd.Variable._execution_engine.queue_callback(callback)
