"""Checkpoints for Hugging Face's Trainer. docs/checkpoint-adapters.md is the manual."""

# mypy: disable-error-code="import-not-found"

from __future__ import annotations

import contextlib
import functools
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

import torch
import transformers
from accelerate.utils import broadcast_object_list
from transformers.trainer_utils import get_last_checkpoint, has_length

from ._adapter import Saves, check_options, warn_once_per_job, wrapping
from ._checkpointer import Checkpointer
from ._errors import CheckpointError
from ._objects import RandomState, is_stateful, state_of
from ._trainer_best import Best
from ._trainer_state import has_stopped_early, restore_callbacks, saved_part, stateful_callbacks

__all__ = ["attach"]

T = TypeVar("T")
_Method = Callable[..., Any]

# Of TrainerState, what follows from the arguments and the rank, and so is not taken from a checkpoint.
_SETTINGS = {
    "eval_steps",
    "is_local_process_zero",
    "is_world_process_zero",
    "logging_steps",
    "max_steps",
    "num_train_epochs",
    "save_steps",
    "stateful_callbacks",
    "train_batch_size",
}


def attach(
    trainer: T, folder: str | os.PathLike[str] | None = None, *, overlap: bool = True, **options: Any
) -> T:
    """Makes `trainer.train()` save through a Checkpointer and resume from it. Returns the trainer.

    `folder` is `_backstay` in `output_dir` by default. `options` are the Checkpointer's, and `keep` is
    `save_total_limit` by default. With `overlap=False`, each save copies everything before training goes on.
    A second call replaces the first.
    """
    if not isinstance(trainer, transformers.Trainer):
        raise TypeError(f"attach() takes a transformers.Trainer, not a {type(trainer).__name__}")
    check_options(options)
    _refuse_unsupported(trainer)
    train = trainer.train
    if isinstance(train, functools.partial) and train.func is _train:
        train = train.args[1]
    vars(trainer)["train"] = functools.partial(_train, trainer, train, folder, options, overlap)
    return cast(T, trainer)


def _refuse_unsupported(trainer: Any) -> None:
    args = trainer.args
    is_fsdp1 = (
        trainer.is_fsdp_enabled and getattr(trainer.accelerator.state.fsdp_plugin, "fsdp_version", 1) < 2
    )
    for is_used, what in (
        (trainer.is_deepspeed_enabled, "DeepSpeed, whose state only its own engine can save"),
        (is_fsdp1, "FSDP1; set fsdp_version to 2"),
        (args.device.type == "xla", "XLA"),
        (transformers.utils.is_sagemaker_mp_enabled(), "SageMaker's model parallelism"),
        (args.auto_find_batch_size, "auto_find_batch_size, under which a step is no fixed place in the data"),
        (getattr(args, "enable_jit_checkpoint", False), "enable_jit_checkpoint; pass on_signal in its place"),
        (args.save_on_each_node, "save_on_each_node; all ranks must see one folder"),
    ):
        if is_used:
            raise CheckpointError(f"backstay does not support {what}")


def _overrides(thing: Any, base: type, name: str) -> bool:
    return getattr(type(thing), name, None) not in (None, getattr(base, name))


def _warn_of_differences(trainer: Any) -> None:
    args = trainer.args
    if args.push_to_hub and args.hub_strategy != "end":
        warn_once_per_job("saves are not pushed to the Hub; save_model() and push_to_hub() still push")
    if args.save_only_model:
        warn_once_per_job("save_only_model is ignored, since a run could not resume from such a checkpoint")
    for name in ("_save_checkpoint", "_save_optimizer_and_scheduler"):
        if _overrides(trainer, transformers.Trainer, name):
            warn_once_per_job(
                f"{type(trainer).__name__}.{name}() is not called. If it saves more state, keep that in a "
                "callback with state_dict() and load_state_dict()"
            )
    for callback in trainer.callback_handler.callbacks:
        if _overrides(callback, transformers.TrainerCallback, "on_save"):
            warn_once_per_job(f"{type(callback).__name__}.on_save() will find no checkpoint-N folder")


def _train(
    trainer: Any,
    train: _Method,
    folder: str | os.PathLike[str] | None,
    options: Mapping[str, Any],
    overlap: bool,
    /,
    resume_from_checkpoint: Any = None,
    trial: Any = None,
    *more: Any,
    **named: Any,
) -> Any:
    if trial is not None:
        raise CheckpointError(
            "backstay does not support hyperparameter_search(): trials would share a folder"
        )
    _refuse_unsupported(trainer)
    _warn_of_differences(trainer)
    args = trainer.args
    # push_to_hub() leaves out what begins with an underscore.
    root = os.path.join(args.output_dir, "_backstay") if folder is None else os.fspath(folder)
    options = {"keep": args.save_total_limit if (args.save_total_limit or 0) > 0 else None, **options}
    with Checkpointer(root, **options) as checkpointer:
        newest = broadcast_object_list([max(checkpointer.steps()[-1:], default=0)])[0]
        start = _own_start(resume_from_checkpoint, args.output_dir, newest)
        run = _Run(trainer, Saves(checkpointer, options, overlap), Best(root, options), newest)
        with run.attached():
            return train(start, *((trial, *more) if more else ()), **named)


def _own_start(given: Any, output_dir: str, newest: int) -> Any:
    """The checkpoint in Trainer's format to start from, which counts only while there is none of ours."""
    if not newest and given is True:
        return get_last_checkpoint(output_dir) if os.path.isdir(output_dir) else None
    if not newest:
        return given
    if given and given is not True:
        warn_once_per_job(f"{given} is not loaded, since this run has checkpoints of its own")
    return None


def _samples_per_step(args: Any) -> int:
    return int(args.train_batch_size * args.gradient_accumulation_steps * args.world_size)


def _skip_in_same_epoch(skip: _Method, loader: Any, *given: Any, **named: Any) -> Any:
    """The shortened loader of older releases of Accelerate would shuffle as for the first epoch."""
    rest = skip(loader, *given, **named)
    if hasattr(loader, "iteration") and hasattr(rest, "iteration"):
        rest.iteration = loader.iteration
    return rest


class _OtherStep(Exception):
    """The newest checkpoint was damaged, and Trainer has worked out its place in the data from that one."""


class _Run(transformers.TrainerCallback):
    """One call of train(). It is the first callback, so the others begin with everything restored."""

    def __init__(self, trainer: Any, saves: Saves, best: Best, newest: int) -> None:
        self._trainer, self._saves, self._best = trainer, saves, best
        self._start_step = newest
        self._is_wanted = self._epoch_is_over = self._is_finished = False
        self._is_resuming = False  # from the load until the first epoch begins
        self._random: dict[str, Any] | None = None  # loaded, and not yet in force
        self._unlogged_loss: torch.Tensor | None = None  # likewise

    @contextlib.contextmanager
    def attached(self) -> Iterator[None]:
        wrappers: dict[str, _Method] = {
            "_evaluate": self._evaluate,
            "_inner_training_loop": self._loop,
            "_load_from_checkpoint": self._unless_resuming,
            "_load_rng_state": self._unless_resuming,
            "_maybe_log_save_evaluate": self._after_step,
            "_save_checkpoint": self._want_save,
            "get_batch_samples": self._batches,
            "training_step": self._training_step,
        }
        with contextlib.ExitStack() as undo:
            for name, wrapper in wrappers.items():
                undo.enter_context(wrapping(self._trainer, name, wrapper))
            if hasattr(transformers.trainer, "skip_first_batches"):
                undo.enter_context(wrapping(transformers.trainer, "skip_first_batches", _skip_in_same_epoch))
            self._trainer.callback_handler.callbacks.insert(0, self)
            undo.callback(self._trainer.remove_callback, self)
            yield

    def on_train_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        trainer = self._trainer
        saved: dict[str, Any] = {
            "model": saved_part(trainer.model),
            "optimizer": trainer.optimizer,
            "scheduler": trainer.lr_scheduler,
            **dict.fromkeys(("scaler", "callbacks", "random", "trainer")),
        }
        step = self._saves.load(saved) or 0
        if step != self._start_step:
            self._start_step = step
            raise _OtherStep
        if not step:
            return
        self._saves.check_start(state.global_step)  # from which Trainer has worked out its place in the data
        self._is_resuming = True
        if trainer.accelerator.scaler is not None and saved["scaler"]:
            trainer.accelerator.scaler.load_state_dict(saved["scaler"])
        restore_callbacks(trainer, saved["callbacks"])
        self._restore_progress(saved["trainer"])
        self._random = None if self._saves.rank_is_new else saved["random"]
        self._is_finished = step >= state.max_steps or has_stopped_early(trainer)
        if state.epoch >= 1 and not has_length(objects["train_dataloader"]) and not self._is_finished:
            warn_once_per_job(
                "Trainer cannot find its place after the first pass over data that has no length"
            )

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._is_resuming:
            self._saves.check_start(state.global_step)  # the other callbacks have now begun
        self._epoch_is_over = self._is_resuming = False
        if self._is_finished:
            control.should_training_stop = True
        elif float(state.epoch or 0).is_integer():
            self._restore_random()

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        # Within an epoch this comes after the loader has started, which draws a number.
        self._restore_random()

    def on_epoch_end(self, *_: Any, **__: Any) -> None:
        self._epoch_is_over = True

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._saves.checkpointer.wait()
        if args.load_best_model_at_end and state.best_global_step and not state.best_model_checkpoint:
            self._best.load(self._trainer)

    def _loop(self, loop: _Method, *given: Any, **named: Any) -> Any:
        """Trainer skips data only for a folder with a trainer_state.json, so it gets one with the step."""
        args = self._trainer.args
        while True:
            with tempfile.TemporaryDirectory(prefix="backstay-") as folder, contextlib.suppress(_OtherStep):
                if self._start_step:
                    transformers.TrainerState(
                        global_step=self._start_step,
                        train_batch_size=args.train_batch_size,
                        **{
                            name: getattr(args, name)
                            for name in ("logging_steps", "eval_steps", "save_steps")
                        },
                    ).save_to_json(os.path.join(folder, "trainer_state.json"))
                    named["resume_from_checkpoint"] = folder
                return loop(*given, **named)

    def _unless_resuming(self, load: _Method, *given: Any, **named: Any) -> None:
        if not self._start_step:
            load(*given, **named)

    def _evaluate(self, evaluate: _Method, *given: Any, **named: Any) -> Any:
        """The first start has done eval_on_start. Another would count against early stopping's patience."""
        return {} if self._is_resuming else evaluate(*given, **named)

    def _batches(self, fetch: _Method, *given: Any, **named: Any) -> Any:
        # Trainer looks for the end only after a step, so it would give a finished run one more.
        return ([], None) if self._is_finished else fetch(*given, **named)

    def _training_step(self, step: _Method, *given: Any, **named: Any) -> Any:
        """The sum of the losses since the last log is a local variable, which only this can add to."""
        loss = step(*given, **named)
        earlier, self._unlogged_loss = self._unlogged_loss, None
        return loss if earlier is None else earlier.to(loss.device) + loss.reshape(())

    def _want_save(self, *_: Any, **__: Any) -> None:
        self._is_wanted = True

    def _after_step(self, log_and_evaluate: _Method, loss: torch.Tensor, *given: Any, **named: Any) -> None:
        """Trainer calls it after each step, and once more at the end of an epoch."""
        if self._is_finished:
            return
        trainer, state = self._trainer, self._trainer.state
        best_before = state.best_metric
        log_and_evaluate(loss, *given, **named)
        if trainer.args.load_best_model_at_end and state.best_metric != best_before:
            state.best_model_checkpoint = None
            self._best.save(trainer)
        is_last = state.global_step >= state.max_steps
        # A resumed run begins with the next epoch, so the save must wait for what the end of this one does.
        if not self._epoch_is_over and (is_last or float(state.epoch).is_integer()):
            return
        stops = is_last or trainer.control.should_training_stop
        wanted, self._is_wanted = self._is_wanted or stops, False
        optimizers = [] if stops else [trainer.optimizer]
        self._saves.offer(state.global_step, lambda: self._state(loss), optimizers, wanted=wanted)

    def _state(self, unlogged_loss: torch.Tensor) -> dict[str, Any]:
        trainer = self._trainer
        progress = {name: value for name, value in vars(trainer.state).items() if name not in _SETTINGS}
        return {
            "model": state_of(saved_part(trainer.model)),
            "optimizer": trainer.optimizer,
            "scheduler": trainer.lr_scheduler,
            "scaler": trainer.accelerator.scaler,
            "callbacks": {
                name: callback if is_stateful(callback) else callback.state()
                for name, callback in stateful_callbacks(trainer).items()
            },
            "random": RandomState(),
            "trainer": {
                "state": json.dumps(progress),  # much faster than taking a long log_history apart
                "samples_per_step": _samples_per_step(trainer.args),
                "last_logged_step": trainer._globalstep_last_logged,
                "logged_loss": trainer._total_loss_scalar,
                "unlogged_loss": unlogged_loss.item(),
                "unlogged_flos": trainer.current_flos,
            },
        }

    def _restore_progress(self, saved: Mapping[str, Any]) -> None:
        trainer = self._trainer
        state, args = trainer.state, trainer.args
        vars(state).update((name, v) for name, v in json.loads(saved["state"]).items() if name in vars(state))
        state.compute_steps(args, state.max_steps)
        trainer._globalstep_last_logged, trainer.current_flos = (
            saved["last_logged_step"],
            saved["unlogged_flos"],
        )
        self._unlogged_loss = torch.tensor(saved["unlogged_loss"], device=args.device)
        # The final train_loss is a mean over the steps of this start, or in older releases over all steps.
        if not hasattr(trainer, "_initial_global_step"):
            trainer._total_loss_scalar = saved["logged_loss"]
        elif state.global_step < state.max_steps and not has_stopped_early(trainer):
            trainer._total_loss_scalar = -trainer.accelerator.gather(self._unlogged_loss).mean().item()
        if saved["samples_per_step"] != _samples_per_step(args):
            warn_once_per_job(
                f"a step had {saved['samples_per_step']} samples and now has {_samples_per_step(args)}. "
                "Trainer finds its place in the data from the step, so it will skip or repeat some"
            )

    def _restore_random(self) -> None:
        if self._random is not None:
            RandomState().load_state_dict(self._random)
            self._random = None
