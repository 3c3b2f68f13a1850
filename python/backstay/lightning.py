"""Checkpoints for Lightning, by either of its names. docs/checkpoint-adapters.md is the manual."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import signal
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import torch

from ._adapter import Saves, check_options, warn_once_per_job, wrapping
from ._capture import Capture
from ._checkpointer import Checkpointer
from ._errors import CheckpointError
from ._lightning_position import Position
from ._objects import state_of

__all__ = ["BackstayCheckpoint"]

_Method = Callable[..., Any]
_HYPER_PARAMETERS = ("hyper_parameters", "datamodule_hyper_parameters")


def _checkpoint_classes() -> tuple[type, ...]:
    classes = []
    for package in ("lightning.pytorch", "pytorch_lightning"):
        try:
            classes.append(importlib.import_module(f"{package}.callbacks").Checkpoint)
        except ModuleNotFoundError as error:
            if error.name not in (package, package.partition(".")[0]):
                raise
    if not classes:
        raise ModuleNotFoundError("backstay.lightning needs lightning or pytorch_lightning", name="lightning")
    return tuple(classes)


if TYPE_CHECKING:
    _Checkpoint = object
else:
    # A Trainer that is given a Checkpoint adds no ModelCheckpoint of its own.
    _Checkpoint = type("_Checkpoint", _checkpoint_classes(), {})


class BackstayCheckpoint(_Checkpoint):
    """A callback that makes `trainer.fit()` save through a Checkpointer in `folder`, and resume from it.

    `options` are the Checkpointer's, and `keep` is 2 by default. Without `every_steps`, `every_seconds` or
    `node_mtbf` it saves after each epoch. With `overlap=False`, each save copies everything before training
    goes on.
    """

    best_model_path = ""  # by which Lightning knows to refuse ckpt_path="best"

    def __init__(self, folder: str | os.PathLike[str], *, overlap: bool = True, **options: Any) -> None:
        check_options(options)
        self._folder, self._options, self._overlap = folder, {"keep": 2, **options}, overlap
        self._undo: contextlib.ExitStack | None = None

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        is_tuning = any(getattr(callback, "_early_exit", False) for callback in trainer.callbacks)
        if stage != "fit" or trainer.fast_dev_run or is_tuning:
            return
        _refuse_unsupported(trainer)
        # Lightning asks the first Checkpoint for the best model, and that should be a ModelCheckpoint.
        trainer.callbacks = [callback for callback in trainer.callbacks if callback is not self] + [self]
        with contextlib.ExitStack() as undo:
            handlers_before = _signal_handlers()
            checkpointer = undo.enter_context(Checkpointer(self._folder, **self._options))
            handlers = {
                number: new for number, new in _signal_handlers().items() if new != handlers_before[number]
            }
            _Fit(trainer, self, Saves(checkpointer, self._options, self._overlap), handlers).attach(undo)
            self._undo = undo.pop_all()

    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        if stage == "fit":
            self._close(None)

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._close(exception)

    def _close(self, error: BaseException | None) -> None:
        undo, self._undo = self._undo, None
        if undo is not None:
            undo.__exit__(None if error is None else type(error), error, None)


def _signal_handlers() -> dict[int, Any]:
    return {number: signal.getsignal(number) for number in signal.valid_signals()}


def _is_a(thing: Any, *names: str) -> bool:
    """By name, since each class exists once in each of Lightning's packages."""
    return any(base.__name__ in names for base in type(thing).__mro__)


def _refuse_unsupported(trainer: Any) -> None:
    strategy = trainer.strategy
    is_known = _is_a(strategy, "SingleDeviceStrategy", "DDPStrategy", "ModelParallelStrategy")
    if not is_known or _is_a(strategy, "DeepSpeedStrategy", "XLAStrategy", "SingleDeviceXLAStrategy"):
        raise CheckpointError(
            f"backstay does not support {type(strategy).__name__}. It supports one device, DDP, and FSDP2 or "
            "tensor parallelism through ModelParallelStrategy"
        )
    for callback in trainer.callbacks:
        if _is_a(callback, "LearningRateFinder", "BatchSizeFinder"):
            raise CheckpointError(
                f"backstay does not support {type(callback).__name__} as a callback, since its search "
                "discards a loaded checkpoint. Search with Tuner before fit(), or set the value that it found"
            )
    if sum(isinstance(callback, BackstayCheckpoint) for callback in trainer.callbacks) > 1:
        raise CheckpointError("a Trainer can have only one BackstayCheckpoint")


def _is_plain(value: Any) -> bool:
    try:
        return not isinstance(value, torch.nn.Module) and Capture(value) is not None
    except CheckpointError:
        return False


def _has_stopped_early(trainer: Any) -> bool:
    return any(
        callback.stopped_epoch > 0 or callback.wait_count >= max(callback.patience, 1)
        for callback in trainer.early_stopping_callbacks
    )


class _Fit:
    """One call of fit().

    No callback's hook comes after all the work of a batch or an epoch: validation, schedulers and counters
    follow. So this wraps the ends of the loops' turns.
    """

    def __init__(self, trainer: Any, callback: Any, saves: Saves, handlers: Mapping[int, Any]) -> None:
        self._trainer, self._callback, self._saves, self._handlers = trainer, callback, saves, handlers
        self._position = Position(trainer, saves)
        self._is_sharded = _is_a(trainer.strategy, "ModelParallelStrategy")
        self._has_looked = self._was_stopping = self._holds_stop = False
        self._step_before_batch = 0
        self._is_kept: dict[tuple[str, Any], bool] = {}  # of each hyper-parameter

    def attach(self, undo: contextlib.ExitStack) -> None:
        trainer, position = self._trainer, self._position
        fit, epoch = trainer.fit_loop, trainer.fit_loop.epoch_loop
        wrappers: list[tuple[Any, str, _Method]] = [
            (trainer._checkpoint_connector, "resume_start", self._resume),
            (trainer._signal_connector, "register_signal_handlers", self._keep_signals),
            (fit, "run", self._train),
            (fit, "_load_combined_loader_states", position.before_first_iterator),
            (fit, "on_advance_start", self._before_epoch),
            (epoch, "reset", position.reset_counters),
            (epoch, "on_run_start", position.start_data),
            (epoch, "advance", self._batch),
            (epoch._results, "update_metrics", position.add_to_sum),
            (epoch, "on_advance_end", self._after_batch),
            (fit, "on_advance_end", self._after_epoch),
            (fit, "on_run_end", self._after_training),
        ]
        for target, name, wrapper in wrappers:
            undo.enter_context(wrapping(target, name, functools.partial(self._unless_set_aside, wrapper)))

    def _unless_set_aside(self, wrapper: _Method, method: _Method, *given: Any, **named: Any) -> Any:
        """A search that a hook starts, as for a learning rate, runs the loop with other callbacks."""
        if self._callback in self._trainer.callbacks:
            return wrapper(method, *given, **named)
        return method(*given, **named)

    def _resume(self, read_file: _Method, path: Any = None, *given: Any, **named: Any) -> None:
        """Hands Lightning the dict that it would have unpickled, so that its own hooks run in their order."""
        trainer = self._trainer
        is_first, self._has_looked = not self._has_looked, True
        saved: dict[str, Any] = dict.fromkeys(("model", "optimizers", "lightning", "position", "stops"))
        if self._is_sharded:  # that strategy expects them to be filled in place
            saved.update(model=trainer.lightning_module, optimizers=list(trainer.optimizers))
        if not is_first or self._saves.load(saved) is None:
            read_file(path, *given, **named)
            return
        if saved["lightning"] is None:
            raise CheckpointError("the checkpoint was not saved from Lightning; give it a folder of its own")
        if path:
            warn_once_per_job(f"{path} is not loaded, since this run has checkpoints of its own")
        read_file(None)
        weights: Any = trainer.lightning_module.state_dict()
        if self._is_sharded:
            saved["optimizers"] = [optimizer.state_dict() for optimizer in trainer.optimizers]
        else:
            versions, weights = getattr(weights, "_metadata", None), OrderedDict(saved["model"])
            vars(weights)["_metadata"] = versions
        checkpoint = {**saved["lightning"], "state_dict": weights, "optimizer_states": saved["optimizers"]}
        trainer._checkpoint_connector._loaded_checkpoint = checkpoint
        self._position.saved = saved["position"]
        self._was_stopping = saved["stops"]

    def _keep_signals(self, register: _Method) -> None:
        """Lightning's own handler of SIGTERM would end the job before the save."""
        register()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
            self._trainer._signal_connector._original_handlers.pop(number, None)

    def _train(self, run: _Method) -> None:
        self._saves.check_start(self._trainer.global_step)
        if self._has_finished():
            self._trainer.should_stop = True
        run()

    def _has_finished(self) -> bool:
        """By early stopping. Lightning sees its own limits, and a stop for another reason is not final."""
        return self._was_stopping and _has_stopped_early(self._trainer)

    def _before_epoch(self, begin: _Method) -> None:
        if any(hasattr(optimizer, "consolidate_state_dict") for optimizer in self._trainer.optimizers):
            raise CheckpointError(
                "backstay does not support ZeroRedundancyOptimizer; FSDP2 shards the state too"
            )
        self._position.begin_epoch(begin)
        self._hold_stop()

    def _batch(self, run: _Method, *given: Any) -> None:
        self._step_before_batch = self._trainer.global_step
        self._position.note_batch_start()
        run(*given)

    def _after_batch(self, finish: _Method, *given: Any) -> None:
        trainer = self._trainer
        if trainer.global_step != self._step_before_batch:
            self._release_stop()
            finish(*given)
        else:
            self._hold_stop()  # Lightning would validate for it
            finish(*given)
            self._hold_stop()  # validation may have asked for one
            if not self._is_stopping():
                return  # gradients are not saved, so there must be none that training goes on with
        if not trainer.fit_loop.epoch_loop._num_ready_batches_reached():  # or the epoch's save follows
            self._offer(within_epoch=True, wanted=False)

    def _is_stopping(self) -> bool:
        return bool(self._trainer.should_stop and self._trainer.fit_loop._can_stop_early)

    def _hold_stop(self) -> None:
        """A stop that would leave a step unsaved waits for the next step, from which a run can resume."""
        trainer = self._trainer
        is_saved = trainer.global_step == self._saves.step
        if self._is_stopping() and not is_saved and not _has_stopped_early(trainer):
            trainer.should_stop, self._holds_stop = False, True

    def _release_stop(self) -> None:
        if self._holds_stop:
            self._trainer.should_stop, self._holds_stop = True, False

    def _after_epoch(self, finish: _Method) -> None:
        self._release_stop()
        finish()
        self._offer(within_epoch=False, wanted=not self._saves.is_periodic)

    def _after_training(self, finish: _Method) -> None:
        self._saves.checkpointer.wait()  # a callback may now put other weights in, such as averaged ones
        finish()

    def _offer(self, *, within_epoch: bool, wanted: bool) -> None:
        trainer = self._trainer
        stops = (
            0 <= trainer.max_steps <= trainer.global_step
            or (not within_epoch and 0 <= trainer.max_epochs <= trainer.current_epoch)
            or self._is_stopping()
        )
        optimizers = [] if stops else trainer.optimizers
        state = functools.partial(self._state, within_epoch)
        self._saves.offer(trainer.global_step, state, optimizers, wanted=wanted or stops)

    def _state(self, within_epoch: bool) -> dict[str, Any]:
        trainer = self._trainer
        with contextlib.ExitStack() as undo:
            if self._is_sharded:  # the strategy would gather them, or copy them to the host
                module, strategy = trainer.lightning_module, trainer.strategy
                undo.enter_context(
                    wrapping(strategy, "lightning_module_state_dict", lambda _: state_of(module))
                )
                undo.enter_context(wrapping(strategy, "optimizer_state", lambda _, one: one.state_dict()))
            checkpoint = trainer._checkpoint_connector.dump_checkpoint(weights_only=False)
        checkpoint["loops"]["fit_loop"]["state_dict"].pop("combined_loader", None)  # the position has them
        self._drop_objects(checkpoint)
        return {
            "model": checkpoint.pop("state_dict"),
            "optimizers": checkpoint.pop("optimizer_states"),
            "lightning": checkpoint,
            "position": self._position.state(within_epoch=within_epoch),
            "stops": bool(trainer.should_stop),
        }

    def _drop_objects(self, checkpoint: dict[str, Any]) -> None:
        """fit() restores no hyper-parameter, so a resumed run lacks nothing for it."""
        for group in filter(checkpoint.__contains__, _HYPER_PARAMETERS):
            for name, value in checkpoint[group].items():
                if (group, name) not in self._is_kept:
                    self._is_kept[group, name] = _is_plain(value)
                    if not self._is_kept[group, name]:
                        warn_once_per_job(
                            f'the hyper-parameter "{name}" is not a plain value, and is not saved'
                        )
            checkpoint[group] = {
                name: v for name, v in checkpoint[group].items() if self._is_kept[group, name]
            }
        for name in ("hparams_type", "datamodule_hparams_type"):  # OmegaConf's class
            checkpoint.pop(name, None)
