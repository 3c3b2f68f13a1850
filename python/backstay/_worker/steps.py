"""Counts the optimizer's steps, and notes where they began and what was saved."""

from __future__ import annotations

import _thread
import contextlib
import sys
import time
import weakref
import zlib
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from .timing import Timing
from .wire import Message
from .wrapping import is_compiling, surround

_TELL_SECONDS = 0.005
_STEPS_TO_TAKE_THE_LEAD = 3


def _parameters(optimizer: Any) -> list[torch.Tensor]:
    return [one for group in optimizer.param_groups for one in group["params"] if one.requires_grad]


def _fingerprint(parameters: list[torch.Tensor]) -> int:
    ends = [getattr(one, "_local_tensor", one).detach() for one in (parameters[0], parameters[-1])]
    return zlib.crc32(repr([one.flatten()[:64].tolist() for one in ends]).encode())


def _steps_in_state(optimizer: Any) -> int:
    counts = [state["step"] for state in list(optimizer.state.values())[:1] if "step" in state]
    return int(counts[0]) if counts else 0


class Steps:
    """Of several optimizers one leads, and only its steps count."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self._send = send
        self._thread = _thread.get_ident()
        self._count = self._replays = 0
        self.last = self._told = self._first = 0.0  # on the monotonic clock
        self._lead: Callable[[], Any] = lambda: None
        self._others: Counter[int] = Counter()
        self._begun: set[int] = set()
        self._timing: Timing | None = None
        self._beginning: Message = {}
        self._pauses = 0  # that are open
        self._paused_at = self._paused = self._paused_in_training = 0.0
        register_optimizer_step_pre_hook(self._before_step)
        register_optimizer_step_post_hook(self._after_step)
        surround(torch, "save", self._before_save, self._after_save)
        surround(torch.cuda.CUDAGraph, "replay", self._before_replay, lambda _: None)
        surround(torch, "load", self._before_load, lambda _: None)
        surround(torch.nn.Module, "load_state_dict", self._before_load, lambda _: None)

    @property
    def others(self) -> int:
        """What goes on where no step is seen: in an evaluation, or a step that is replayed as a graph."""
        return self._replays + (self._timing.samples if self._timing else 0)

    def note(self, kind: str, details: dict[str, Any]) -> None:
        if kind == "loaded" and not self._count:
            self._beginning["checkpoint"] = details["step"]
        elif kind == "saved":
            self._send({"is": "saved", "label": details["step"], "steps": self._count})
        elif kind in ("pause", "unpause") and _thread.get_ident() == self._thread:
            self._pause(kind == "pause")

    def tell(self) -> None:
        self._told = time.monotonic()
        if self._count:
            self._send(
                {
                    "is": "steps",
                    "steps": self._count,
                    "first": self._first,
                    "last": self.last,
                    "paused": self._paused_in_training,
                    "paused_since": self._paused - self._paused_in_training,
                    "samples": self._timing.samples if self._timing else 0,
                }
            )

    def _before_step(self, optimizer: Any, *_: Any) -> None:
        if is_compiling():
            return
        self._begun.add(id(optimizer))
        if "weights" not in self._beginning:
            self._beginning["weights"] = None
            with contextlib.suppress(Exception):  # an optimizer may hold anything
                self._beginning["optimizer"] = _steps_in_state(optimizer)
                self._beginning["weights"] = _fingerprint(_parameters(optimizer))

    def _after_step(self, optimizer: Any, *_: Any) -> None:
        # A subclass that calls its parent's step() comes here twice.
        if is_compiling() or id(optimizer) not in self._begun:
            return
        self._begun.discard(id(optimizer))
        if self._leads(optimizer):
            self._count_step(optimizer)

    def _leads(self, optimizer: Any) -> bool:
        lead = self._lead()
        if lead is not optimizer:
            self._others[id(optimizer)] += 1
            if lead is not None and self._others[id(optimizer)] < _STEPS_TO_TAKE_THE_LEAD:
                return False
            self._lead = weakref.ref(optimizer)
            self._time(lambda timing: timing.watch(_parameters(optimizer)))
        self._others.clear()
        return True

    def _count_step(self, optimizer: Any) -> None:
        now = time.monotonic()
        if not self._count:
            self._first, self._thread = now, _thread.get_ident()
            self._begin(optimizer)
        self._count += 1
        self.last, self._paused_in_training = now, self._paused
        self._time(lambda timing: timing.end_step(self._count))
        if now - self._told > _TELL_SECONDS:
            self.tell()

    def _begin(self, optimizer: Any) -> None:
        with contextlib.suppress(Exception):
            parameters = _parameters(optimizer)
            # Ranks with another part of the model, as in a pipeline, are no peers.
            self._beginning["size"] = f"{sum(one.numel() for one in parameters):.1e}"
            self._timing = Timing(parameters[0].device, self._send)
            self._timing.watch(parameters)
            self._beginning.update(self._timing.gpu)
        self._send({"is": "began", **self._beginning})

    def _time(self, work: Callable[[Timing], None]) -> None:
        if self._timing is not None:
            try:
                work(self._timing)
            except Exception as error:
                self._timing.stop()
                self._timing = None
                print(f"backstay: this rank's steps are no longer timed: {error!r}", file=sys.stderr)

    def _pause(self, begins: bool) -> None:
        self._pauses += 1 if begins else -1
        if self._pauses != int(begins) or not self._count:
            return
        if begins:
            self._paused_at = time.monotonic()
        else:
            self._paused += time.monotonic() - self._paused_at
        self._time(lambda timing: timing.pause(begins))

    def _before_save(self, *_: Any) -> bool | None:
        if _thread.get_ident() != self._thread or self._pauses:
            return None
        self._pause(True)
        return True

    def _after_save(self, _: bool) -> None:
        self._pause(False)
        if self._count:
            self._send({"is": "saved", "label": None, "steps": self._count})

    def _before_replay(self, *_: Any) -> None:
        self._replays += 1

    def _before_load(self, *_: Any) -> None:
        self._beginning["has_loaded"] = True
