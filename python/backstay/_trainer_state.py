"""Which parts of a Hugging Face Trainer's model and callbacks a checkpoint holds."""

# mypy: disable-error-code="import-not-found"

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
import transformers
from transformers.trainer_callback import ExportableState

from ._adapter import warn_once_per_job
from ._objects import is_stateful


class _Unfrozen(torch.nn.Module):
    """Stands for a PEFT model without its frozen base, which the script loads anyway."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def state_dict(self, *_: Any, **__: Any) -> Any:
        # By tensor, since a wrapper such as activation checkpointing's has other names in named_parameters().
        weights = self.model.state_dict(keep_vars=True)
        for name, value in list(weights.items()):
            if isinstance(value, torch.nn.Parameter) and not value.requires_grad:
                del weights[name]
            elif torch.is_tensor(value):
                weights[name] = value.detach()
        return weights

    def load_state_dict(self, state_dict: Mapping[str, Any], *_: Any, **__: Any) -> Any:
        return self.model.load_state_dict(state_dict, strict=False)


def saved_part(model: Any) -> Any:
    return _Unfrozen(model) if hasattr(model, "peft_config") else model


def stateful_callbacks(trainer: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for callback in trainer.callback_handler.callbacks:
        if is_stateful(callback) or isinstance(callback, ExportableState):
            name = type(callback).__name__
            while name in found:
                name += "+"
            found[name] = callback
    return found


def restore_callbacks(trainer: Any, saved: Mapping[str, Any]) -> None:
    callbacks = stateful_callbacks(trainer)
    for name in sorted(saved.keys() - callbacks.keys()):
        warn_once_per_job(f"the checkpoint has the state of a {name}, which is not among the callbacks")
    for name in filter(saved.__contains__, callbacks):
        if is_stateful(callbacks[name]):
            callbacks[name].load_state_dict(saved[name])
            continue
        for attribute, value in saved[name].get("attributes", {}).items():
            setattr(callbacks[name], attribute, value)


def has_stopped_early(trainer: Any) -> bool:
    return any(
        callback.early_stopping_patience_counter >= max(callback.early_stopping_patience, 1)
        for callback in trainer.callback_handler.callbacks
        if isinstance(callback, transformers.EarlyStoppingCallback)
    )
