"""The best model so far, for a Hugging Face Trainer's load_best_model_at_end."""

# mypy: disable-error-code="import-not-found"

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import Any

from accelerate.utils import broadcast_object_list

from ._adapter import warn_once_per_job
from ._checkpointer import Checkpointer
from ._engine import Session
from ._errors import CheckpointError
from ._trainer_state import saved_part


class Best:
    """The best weights have a folder of their own, out of reach of the retention of the others."""

    def __init__(self, root: str, options: Mapping[str, Any]) -> None:
        self._root = os.path.abspath(os.path.expanduser(root))
        self._folder = self._root + "-best"
        # A resume may go back to any checkpoint that is kept, and the newest best may be ahead of them all.
        self._keep = options["keep"] and options["keep"] + 1
        self._options = {key: options[key] for key in ("timeout", "process_group", "alone") if key in options}

    def save(self, trainer: Any) -> None:
        """It waits, so that no checkpoint can name a best step that is not durable."""
        state = trainer.state
        state.best_global_step = state.global_step
        with Checkpointer(self._folder, keep=self._keep, linger=0, **self._options) as checkpointer:
            best = {"model": saved_part(trainer.model), "metric": state.best_metric}
            checkpointer.save(state.global_step, best)

    def load(self, trainer: Any) -> None:
        state, best = trainer.state, {"model": saved_part(trainer.model), "metric": None}
        with Checkpointer(self._folder, read_only=True, **self._options) as checkpointer:
            step = broadcast_object_list([self._choose(checkpointer.steps(), state.best_global_step)])[0]
            if step is None:
                raise CheckpointError(
                    f"{self._folder}: the best model, of step {state.best_global_step}, is gone, and any "
                    "later one may be revoked. The last step is saved; to end with its weights, start again "
                    "without load_best_model_at_end"
                )
            checkpointer.load(best, step=step)
        if step != state.best_global_step:
            warn_once_per_job(f"the best model is that of step {step}, from before the run was resumed")
            state.best_global_step, state.best_metric = step, best["metric"]

    def _choose(self, steps: list[int], wanted: int) -> int | None:
        """A later step is from a start that got further than the checkpoint that was then resumed from."""
        if wanted in steps:
            return wanted
        # Only the main folder hears of a revocation.
        with Session(self._root, self._options.get("timeout", 600)) as session:
            revoked = [first for _, first in session.ask("survey")["revocations"]]
        sound = [step for step in steps if wanted < step < min(revoked, default=math.inf)]
        return sound[-1] if sound else None
