"""The Guard. docs/wrong-numbers.md is its manual."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

from . import _guard_saves, _notes
from ._checkpointer import Checkpointer, whole_number
from ._errors import WrongNumbers, warn
from ._guard_applied import Applied
from ._guard_history import History, peer_ratios
from ._guard_measure import Fetch, digest, is_blown_up, peak_of
from ._guard_ranks import Finding, Peers, Table, in_words
from ._guard_replicas import Replicas
from ._guard_rewind import Moment
from ._guard_tap import Tap
from ._guard_trial import Reading, Trial
from ._objects import parameters_of
from ._overlap import _unwrapped

T = TypeVar("T")

# A spike that this many calm steps have followed did not set off a later divergence.
_CALM_STEPS = 20
# A GradScaler that has come down to this finds no scale at which the gradients are finite.
_LEAST_SCALE = 2.0**-14


def _check_arguments(model: Any, optimizers: Sequence[Any], checkpointer: Any, scaler: Any) -> None:
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not a {type(model).__name__}")
    if not isinstance(checkpointer, (Checkpointer, type(None))):
        raise TypeError(f"checkpointer must be a backstay.Checkpointer, not a {type(checkpointer).__name__}")
    if not isinstance(scaler, (torch.amp.GradScaler, type(None))):
        raise TypeError(f"scaler must be a torch.amp.GradScaler, not a {type(scaler).__name__}")
    if checkpointer is not None and checkpointer._saver is None:
        raise ValueError("checkpointer is read-only, so it could revoke nothing")
    trained = {id(parameter) for optimizer in optimizers for parameter in parameters_of(optimizer)}
    if trained.isdisjoint(map(id, model.parameters())):
        raise ValueError("optimizer trains none of the model's parameters")


def _as_tensor(loss: Any) -> torch.Tensor:
    if isinstance(loss, numbers.Real):
        return torch.tensor(float(loss), dtype=torch.float64, device="cpu")
    if not torch.is_tensor(loss):
        raise TypeError(
            f"the step must return its loss, as a tensor or a number, not a {type(loss).__name__}"
        )
    return loss


def _is_due(step: int, last: int, every: int | None) -> bool:
    return every is not None and step // every > last // every


class Guard:
    """Finds wrong numbers in training, and the rank that they came from.

    All ranks make it, after the model is wrapped, and make the same calls. It is not thread-safe.

    Args:
        model: as it is called, with its DDP or FSDP2 wrapping.
        optimizer: the optimizer, or a list of them.
        checkpointer: its saves are checked first, and those that may be wrong are revoked.
        compare_every: how often the replicas' weights and optimizer state are compared. None compares
            nothing, not the gradients either, for replicas that are meant to differ.
        rerun_every: how often a step is run twice though nothing is suspect.
        scaler: the GradScaler, whose overflows are then no fault.
        process_group: the ranks that take part, if not all do.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        optimizer: Any,
        *,
        checkpointer: Checkpointer | None = None,
        compare_every: int | None = 100,
        rerun_every: int | None = None,
        scaler: Any = None,
        process_group: Any = None,
    ) -> None:
        given = optimizer if isinstance(optimizer, (list, tuple)) else [optimizer]
        self._optimizers = [_unwrapped(one) for one in given]
        _check_arguments(model, self._optimizers, checkpointer, scaler)
        self._compare_every = (
            None if compare_every is None else whole_number("compare_every", compare_every, 1)
        )
        self._rerun_every = None if rerun_every is None else whole_number("rerun_every", rerun_every, 1)
        self._checkpointer = checkpointer
        self._scaler = scaler if scaler is not None and scaler.is_enabled() else None
        self._modules = list(model.modules())
        self._tap = Tap(model)
        self._parameters = self._tap.parameters
        self._peers = Peers(process_group)
        self._layouts = self._agree()
        self._replicas = Replicas(model, self._parameters, self._peers, compare_every is not None)
        self._applied = Applied(self._optimizers, self._parameters, self._replicas)
        self._is_running = False
        self._step: int | None = None  # the last that was run; none after a start or a failure
        self._begin(0)
        # A comparison is a collective, so it cannot precede a save that only some ranks make.
        if checkpointer is not None and checkpointer._ranks.count == self._peers.count:
            _guard_saves.check_before_saves(checkpointer, self.compare)

    def run(self, step: int, forward_and_backward: Callable[[], T]) -> T:
        """Calls the function, checks the gradients that it left, and returns its loss.

        It may call the function up to three times, so that must not draw its own batch. Raises WrongNumbers.
        """
        step = whole_number("step", step)
        if not callable(forward_and_backward):
            raise TypeError(f"run() takes a function, not a {type(forward_and_backward).__name__}")
        if self._is_running:
            raise ValueError("run() was called from within its own function")
        self._is_running = True
        try:
            if self._step is None or step < self._step:
                self._begin(step)
                self._report(self._compare(None))
            elif _is_due(self._step, self._compared, self._compare_every):
                self.compare()
            return self._run(step, forward_and_backward)
        finally:
            self._is_running = False

    def compare(self) -> None:
        """Checks the last optimizer step, the weights and the optimizer's state now. Raises WrongNumbers.

        Call it before keeping the weights by other means than the checkpointer's save().
        """
        if self._step is not None:
            self._report(self._compare(self._step))

    def _agree(self) -> Sequence[int]:
        """Returns a number for each rank that is the same where the parameters are."""
        options = digest((self._compare_every, self._rerun_every, self._scaler is None))
        layout = digest([(name, tuple(p.shape)) for name, p in zip(self._tap.names, self._parameters)])
        table = self._peers.share({"options": options, "layout": layout})
        if len(set(table["options"])) > 1:
            raise ValueError("compare_every, rerun_every and scaler must be the same on all ranks")
        return table["layout"]

    def _begin(self, step: int) -> None:
        """The state is new to this Guard, as after a load."""
        self._history = History()
        self._compared = self._rerun = step - 1  # the last steps that passed these checks
        self._spikes: list[int] = []  # those since the last calm spell
        self._applied.forget()

    def _run(self, step: int, function: Callable[[], T]) -> T:
        is_routine = _is_due(step, self._rerun, self._rerun_every)
        start = Moment(self._modules, self._parameters)
        loss, first = self._read(function, self._applied.fetch, is_routine)
        table = self._share(step, first)
        ends: list[Moment] = []

        def again() -> Reading:
            if not ends:
                ends.append(Moment(self._modules, self._parameters, on_host=True))
            start.restore()
            return self._read(function, Fetch(), is_routine)[1]

        names = self._tap.names if len(set(self._layouts)) == 1 else []
        finding = self._applied.judge(table, self._peers) or self._judge(
            step, first, table, Trial(step, first, again, self._peers, names), is_routine
        )
        if finding is not None and finding.fatal:
            start.restore()
        elif ends:  # training goes on from the first run, as it would have without a second
            ends[0].restore()
        self._step = step
        self._applied.expect(step, first.sums, first.reduced * first.scale)
        self._report(finding)
        return loss

    def _read(self, function: Callable[[], T], fetch: Fetch, sketches: bool) -> tuple[T, Reading]:
        with self._tap.open(sketches) as tapped:
            result = function()
        loss = _as_tensor(result)
        places = range(len(self._parameters))
        own = [fetch.add(tapped.extremes.get(place, ())) for place in places]
        left = [fetch.peak([] if p.grad is None else [p.grad]) for p in self._parameters]
        sums = self._replicas.gradient_sums(fetch, places if self._replicas.are_reduced else ())
        size = fetch.peak([loss])
        # Unlike get_scale(), this does not wait for the device.
        one = torch.ones((), device=self._scaler._device) if self._scaler else None
        scales = fetch.add([self._scaler.scale(one)] if self._scaler else [])
        scale = max(scales(), default=1.0) or _LEAST_SCALE
        reduced = [peak() / scale for peak in left]
        # A function that sets the gradients by hand passes no hook.
        peaks = [peak_of(some()) / scale for some in own] if tapped.extremes else reduced
        return result, Reading(size(), peaks, max(reduced), sums(), tapped.sketches, scale)

    def _share(self, step: int, reading: Reading) -> Table:
        table = self._peers.share(
            {
                "step": step,
                "lost": reading.loss == math.inf,
                "peak": reading.peak,
                "ratio": peak_of(self._history.ratios(reading.peaks)),
                "left": reading.reduced,
                "scale": reading.scale,
                **self._replicas.row("reduced", reading.sums),
                **self._applied.row(),
            }
        )
        if len(steps := set(table["step"])) > 1:
            raise ValueError(f"the ranks disagree on the step: {sorted(steps)}")
        return table

    def _judge(self, step: int, own: Reading, table: Table, trial: Trial, is_routine: bool) -> Finding | None:
        if split := self._replicas.split(table, "reduced"):
            # Weights that differ cannot be the cause of this, but they reach further back.
            return self._compare(step - 1) or trial.of_split(split)
        peak, is_lost = max(table["peak"]), any(table["lost"])
        overflows = max(peak, *table["left"]) == math.inf
        if overflows and self._scaler and not is_lost and min(table["scale"]) > _LEAST_SCALE:
            return None
        self._spikes = self._spikes if self._spikes and step - self._spikes[-1] <= _CALM_STEPS else []
        if is_lost or peak == math.inf:
            places = [place for place, one in enumerate(own.peaks) if one == math.inf]
            return self._compare(step - 1) or trial.of_suspects(places, True, bool(self._spikes))
        if blown := self._peers.where([is_blown_up(left, peak) for left in table["left"]]):
            return self._compare(step - 1) or trial.of_reduction(blown, peak)
        finding = self._judge_spike(step, own, table, trial)
        if is_routine and not (finding and finding.fatal):
            routine = trial.of_routine()
            if routine and routine.fatal:
                # A device that errs in a step picked blindly has hardly erred in that one alone.
                return routine._replace(since=self._rerun + 1)
            finding, self._rerun = finding or routine, step
        self._history.add(own.peaks)
        return finding

    def _judge_spike(self, step: int, own: Reading, table: Table, trial: Trial) -> Finding | None:
        factor, over_peers = self._history.factor, peer_ratios(table["peak"], self._layouts)
        if max(*table["ratio"], *over_peers) <= factor:
            return None
        places = [place for place, ratio in enumerate(self._history.ratios(own.peaks)) if ratio > factor]
        if over_peers[self._peers.index] > factor:
            places.append(own.peaks.index(own.peak))
        finding = self._compare(step - 1) or trial.of_suspects(places, False, bool(self._spikes))
        self._history.tolerate()
        self._spikes = [*self._spikes[:1], step]
        return finding

    def _compare(self, step: int | None) -> Finding | None:
        """The state is as that step left it, or as it was given if there is none."""
        fetch = self._applied.fetch
        state = self._replicas.state_row(fetch, self._optimizers)
        peak = fetch.peak(parameter for parameter in self._parameters if parameter.requires_grad)
        table = self._peers.share({"broken": peak() == math.inf, **state(), **self._applied.row()})
        finding = self._applied.judge(table, self._peers) or self._judge_state(table, step)
        self._applied.forget()
        if finding is None and step is not None:
            self._compared = step
        return finding

    def _judge_state(self, table: Table, step: int | None) -> Finding | None:
        broken = self._peers.where(table["broken"])
        weights = self._replicas.split(table, "weights")
        # An optimizer that divides its state among the replicas keeps other kinds of it on each.
        if split := weights or self._replicas.split(table, "moments", if_alike="kinds"):
            split = split.narrowed(broken)
            verdict, ranks = "device", split.odd
            text = split.in_words("the weights" if weights else "the optimizer's moments")
        elif broken:
            verdict, ranks = ("divergence", []) if len(broken) == self._peers.count else ("unknown", broken)
            text = f"weights of {in_words(broken)} are not finite"
        else:
            return None
        if step is None:  # whatever did this, it was not a device of this run
            return Finding(
                self._compared + 1, "unknown", [], f"before it began, {text}", since=self._compared
            )
        return Finding(max(step, 0), verdict, ranks, text, since=self._compared + 1)

    def _report(self, finding: Finding | None) -> None:
        if finding is None:
            return
        text = f"step {finding.step}: {finding.text}"
        if finding.fatal:
            text += self._revoke(finding, text)
            self._step = None
            for parameter in self._parameters:  # so that a script that goes on cannot apply them
                parameter.grad = None
        step, ranks, verdict = finding.step, list(finding.ranks), finding.verdict
        _notes.tell("numbers", step=step, ranks=ranks, verdict=verdict, fatal=finding.fatal, text=text)
        if finding.fatal:
            raise WrongNumbers(text, step, ranks, verdict)
        if self._peers.index == 0:
            warn(text, RuntimeWarning)

    def _revoke(self, finding: Finding, reason: str) -> str:
        """No rank returns before it is durable, since the first to raise may get the others killed."""
        since = finding.step if finding.since is None else finding.since
        if finding.verdict == "divergence":
            since = min([since, *self._spikes])
        return _guard_saves.revoke(self._checkpointer, self._peers, max(since, 0), self._step is None, reason)
