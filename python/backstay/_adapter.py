"""What the adapters for Hugging Face and Lightning have in common."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch.distributed as dist

from ._checkpointer import Checkpointer
from ._errors import CheckpointError, warn


def check_options(options: Mapping[str, Any]) -> None:
    """The Checkpointer is made only when training starts, which is late to learn of a misspelling."""
    inspect.signature(Checkpointer).bind("folder", **options)
    if options.get("read_only"):
        raise ValueError("an adapter cannot be read_only; load with a Checkpointer of your own")


def rank_and_count() -> tuple[int, int]:
    return (
        (dist.get_rank(), dist.get_world_size()) if dist.is_available() and dist.is_initialized() else (0, 1)
    )


def warn_once_per_job(message: str) -> None:
    if rank_and_count()[0] == 0:
        warn(message)


@contextlib.contextmanager
def wrapping(target: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Meanwhile, that one object's method is `wrapper`, which gets the original as its first argument."""
    if not hasattr(target, name):
        raise CheckpointError(
            f"{type(target).__name__} has no {name}(): backstay does not support this release"
        )
    own = vars(target).get(name)
    setattr(target, name, functools.partial(wrapper, getattr(target, name)))
    try:
        yield
    finally:
        if own is None:
            delattr(target, name)
        else:
            setattr(target, name, own)


def _may_overlap(optimizer: Any) -> bool:
    # A schedule-free optimizer also changes the parameters in its train() and eval().
    return not hasattr(getattr(optimizer, "optimizer", optimizer), "eval")


class Saves:
    """Joins a framework's schedule with the Checkpointer's, and saves no step twice.

    A state is a dict with the weights under "model".
    """

    def __init__(self, checkpointer: Checkpointer, options: Mapping[str, Any], overlap: bool) -> None:
        self.checkpointer, self._overlap = checkpointer, overlap
        self.is_periodic = any(options.get(name) for name in ("every_steps", "every_seconds", "node_mtbf"))
        self._has_schedule = self.is_periodic or bool(options.get("on_signal"))
        self.step = 0  # the last that was saved or loaded
        self.ranks_before = rank_and_count()[1]  # how many saved what was loaded

    def offer(
        self, step: int, state: Callable[[], dict[str, Any]], optimizers: Sequence[Any], *, wanted: bool
    ) -> None:
        """Saves if the framework wants it or the Checkpointer's schedule does."""
        if step == self.step:
            return

        def whole() -> dict[str, Any]:
            return {**state(), "job": {"ranks": rank_and_count()[1]}}

        overlaps = self._overlap and optimizers and all(map(_may_overlap, optimizers))
        optimizer = list(optimizers) if overlaps else None
        if self._has_schedule and self.checkpointer.maybe_save(step, whole, optimizer=optimizer):
            self.step = step
        elif wanted:
            self.checkpointer.save(step, whole(), optimizer=optimizer)
            self.step = step

    def load(self, state: dict[str, Any]) -> int | None:
        """Also on another number of ranks: each then takes an old rank's buffers and generators."""
        state["job"] = None
        # With no module to fill, a strict load cannot tell buffers. The framework then checks the keys.
        step = self.checkpointer.load(state, strict=state["model"] is not None)
        if step is not None:
            if state["job"] is None:
                raise CheckpointError(
                    f"step {step} was not saved by this adapter; give it a folder of its own"
                )
            self.step, self.ranks_before = step, state["job"]["ranks"]
        return step

    def check_start(self, step: int) -> None:
        """Raises unless the framework is at the loaded step. Call it before the first save."""
        if self.step and step != self.step:
            raise CheckpointError(
                f"step {self.step} was loaded, but training starts at step {step}, and its saves would "
                "replace the good ones. Remove the callback or override that resets the trainer's progress"
            )

    @property
    def rank_is_new(self) -> bool:
        """Such a rank keeps its own generators, or it would draw the same numbers as an old one."""
        return rank_and_count()[0] >= self.ranks_before
