"""Where Lightning's fit loop is in its data, and how to put it back there.

Lightning restores its counters, but starts a loader from its beginning and restores no random generator.
"""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable, Mapping
from typing import Any

import torch

from ._adapter import Saves, rank_and_count, warn_once_per_job
from ._objects import RandomState, is_stateful

_log = logging.getLogger("backstay")
_Method = Callable[..., Any]
_SUMS = ("value", "cumulated_batch_size")  # of what self.log() reduces over an epoch


class Position:
    """Its methods that take a `_Method` wrap that method of Lightning's."""

    def __init__(self, trainer: Any, saves: Saves) -> None:
        self._trainer, self._saves = trainer, saves
        self._fit, self._epoch = trainer.fit_loop, trainer.fit_loop.epoch_loop
        self.saved: Mapping[str, Any] | None = None  # loaded, and not yet in force
        # An epoch's order is drawn when its iterator is made, or else when that is first used.
        self._at_iterator: dict[str, Any] | None = None
        self._at_first_batch: dict[str, Any] | None = None
        self._before_prefetch: list[Any] | None = None
        self._sums: dict[str, Any] = {}

    def state(self, *, within_epoch: bool) -> dict[str, Any]:
        state = {
            "within_epoch": within_epoch,
            "random": self._random(),
            "batches": self._fit.max_batches,
            "loaders": (within_epoch and self._before_prefetch) or self._loader_states(),
            "loaders_made_in_epoch": self._fit._last_train_dl_reload_epoch,
            "metrics": dict(self._trainer.callback_metrics),
        }
        if within_epoch:
            sums = {
                key: {name: getattr(metric, name) for name in _SUMS if hasattr(metric, name)}
                for key, metric in self._epoch._results.items()
                if metric.is_tensor and metric.meta.on_epoch
            }
            state.update(
                at_iterator=self._at_iterator,
                at_first_batch=self._at_first_batch,
                sums={**self._sums, **sums},
            )
        return state

    def note_batch_start(self) -> None:
        """Lightning reads one batch ahead of a loader with no length, so a save needs the earlier state."""
        if self._fit._data_fetcher.length is None:
            self._before_prefetch = copy.deepcopy(self._loader_states())

    def before_first_iterator(self, load_states: _Method) -> None:
        load_states()
        self._at_iterator = self._random()

    def begin_epoch(self, begin: _Method) -> None:
        self._before_prefetch, self._sums = None, {}
        saved = self.saved
        if saved is None:
            begin()
            return
        device = self._trainer.strategy.root_device
        self._trainer.callback_metrics.update(
            {key: value.to(device) for key, value in saved["metrics"].items()}
        )
        if saved["within_epoch"]:
            begin()
            self._end_restart()
            self._fit._last_train_dl_reload_epoch = saved["loaders_made_in_epoch"]
            return
        self.saved = None
        self._end_restart()
        self._fit._last_train_dl_reload_epoch = saved["loaders_made_in_epoch"]
        if self._takes_states(saved):
            self._load_loaders(saved["loaders"])
            for loader in self._loaders():
                # torchdata's would go on with the epoch that is over, and yield nothing.
                if getattr(loader, "next_iter_state", None) is not None:
                    iter(loader)
        self._set_random(saved["random"])
        begin()

    def reset_counters(self, reset: _Method) -> None:
        if self.saved is None:
            reset()

    def start_data(self, start: _Method, fetcher: Any) -> None:
        if self._trainer.current_epoch > 0:
            self._at_iterator = self._random()
        start(fetcher)
        self._at_first_batch = self._random()
        saved, self.saved = self.saved, None
        if saved is not None:
            self._return_to(saved, fetcher)

    def add_to_sum(self, add: _Method, key: str, *given: Any) -> None:
        """A sum exists only once something is logged under its key."""
        for name, value in self._sums.pop(key, {}).items():
            metric = self._epoch._results[key]
            setattr(metric, name, value.to(getattr(metric, name).device))
        add(key, *given)

    def _end_restart(self) -> None:
        """A save is made between two turns of a loop, so nothing is left for Lightning to repeat or skip."""
        for loop in (self._fit, self._epoch, self._epoch.val_loop):
            loop.on_iteration_done()

    def _return_to(self, saved: Mapping[str, Any], fetcher: Any) -> None:
        self._at_iterator, self._at_first_batch = saved["at_iterator"], saved["at_first_batch"]
        self._sums = dict(saved["sums"])
        for callback in self._trainer.callbacks:
            if hasattr(callback, "get_accumulate_grad_batches"):  # it acts only when an epoch starts
                self._trainer.accumulate_grad_batches = callback.get_accumulate_grad_batches(
                    self._trainer.current_epoch
                )
        done = self._batches_done(saved)
        takes_states = self._takes_states(saved)
        if self._trainer.current_epoch == 0:
            self._fit._combined_loader.reset()  # persistent workers draw their seed when they start
        if takes_states:
            self._load_loaders(saved["loaders"])
        self._set_random(self._at_iterator or self._at_first_batch)
        iter(fetcher)
        if takes_states:
            fetcher.fetched += done
        else:
            _log.info("reading %d batches again, to return to the place in the data", done)
            self._set_random(self._at_first_batch)
            for _ in range(done):
                next(fetcher, None)
        self._set_random(saved["random"])

    def _batches_done(self, saved: Mapping[str, Any]) -> int:
        """If the epoch now has another number of batches, it goes on from the same share of them."""
        progress = self._epoch.batch_progress.current
        before, now = saved["batches"], self._fit.max_batches
        if before != now and float("inf") not in (before, now):
            done = progress.completed * now // before
            progress.completed = done - done % self._trainer.accumulate_grad_batches
            progress.reset_on_restart()
            warn_once_per_job(
                f"an epoch had {before} batches and now has {now}; {progress.completed} are skipped"
            )
        elif self._saves.ranks_before != rank_and_count()[1]:
            warn_once_per_job("the number of ranks has changed, so some data may be skipped or repeated")
        return int(progress.completed)

    def _takes_states(self, saved: Mapping[str, Any]) -> bool:
        if len(saved["loaders"]) == len(self._loaders()) and all(map(is_stateful, self._loaders())):
            return bool(saved["batches"] == self._fit.max_batches)
        if saved["loaders"] or any(map(is_stateful, self._loaders())):
            warn_once_per_job(
                "not all training loaders have a saved state, so the order of the data may differ"
            )
        return False

    def _loaders(self) -> list[Any]:
        return list(self._fit._combined_loader.flattened)

    def _loader_states(self) -> list[Any]:
        return [loader.state_dict() for loader in self._loaders() if is_stateful(loader)]

    def _load_loaders(self, states: list[Any]) -> None:
        for loader, state in zip(self._loaders(), states):
            loader.load_state_dict(state)

    def _generators(self) -> list[torch.Generator]:
        found = []
        for loader in self._loaders():
            batch_sampler = getattr(loader, "batch_sampler", None)
            samplers = (
                getattr(loader, "sampler", None),
                batch_sampler,
                getattr(batch_sampler, "sampler", None),
            )
            found += [getattr(owner, "generator", None) for owner in (loader, *samplers)]
        return list({id(one): one for one in found if isinstance(one, torch.Generator)}.values())

    def _random(self) -> dict[str, Any]:
        return {"global": RandomState().state_dict(), "data": [one.get_state() for one in self._generators()]}

    def _set_random(self, state: Any) -> None:
        if not self._saves.rank_is_new:
            RandomState().load_state_dict(state["global"])
        for generator, saved in zip(self._generators(), state["data"]):
            generator.set_state(saved)
