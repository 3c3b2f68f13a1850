"""What this rank's saves cost training, and how long they take to become durable."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import statistics
import time
from collections import deque
from collections.abc import Iterator

# A time between two calls that is this many usual steps long held other work, such as a validation.
_MOST_STEPS = 3


@dataclasses.dataclass
class Cost:
    """Of one save, in seconds."""

    number: int = 0  # from 1, and the same on all ranks
    until_agreed: float = 0  # which includes the wait for the other ranks
    after_agreed: float = 0  # with what wait() and the steps beside its copy and flush were held up for
    flush: float = 0  # of training, until the save was seen to be durable


class Pauses:
    def __init__(self) -> None:
        self.last = Cost()  # that is known in full
        self._open: Cost | None = None
        self._saves = 0
        self._began: float | None = None
        self._agreed = self._resumed = time.monotonic()
        self.is_flushing = False
        self._stepped = 0.0  # trained_seconds at the last step
        self._usual_steps: deque[float] = deque(maxlen=100)
        self._steps_beside = 0  # of the open save
        self._was_due = False  # the open save, or else the script made it
        self._other_work = 0.0  # among those steps
        self._unwatched = 0.0  # the part of that since the save was last seen to be written

    @property
    def trained_seconds(self) -> float:
        """Since the last save or load."""
        return time.monotonic() - self._resumed

    @contextlib.contextmanager
    def saving(self, *, is_due: bool = False) -> Iterator[None]:
        """Where these nest, the outermost counts."""
        if self._began is not None:
            yield
            return
        began = self._began = time.monotonic()
        try:
            yield
        finally:
            self._began = None
        self.note_resumed()
        self._open = Cost(self._saves, self._agreed - began, self._resumed - self._agreed)
        self.is_flushing, self._was_due = True, is_due

    def note_agreed(self) -> None:
        """The ranks have agreed on a save, and so the one before it is durable."""
        self.note_flush(is_writing=False)
        self.settle()
        self._saves += 1
        self._agreed = time.monotonic()
        self.note_resumed()

    def note_resumed(self) -> None:
        self._resumed, self._stepped, self._steps_beside = time.monotonic(), 0.0, 0
        self._other_work = self._unwatched = 0.0

    def note_step(self) -> None:
        trained = self.trained_seconds
        if self._open is None:
            self._usual_steps.append(trained - self._stepped)
        else:
            other_work = self._other_work_in(trained - self._stepped)
            self._other_work += other_work
            self._unwatched += other_work
            self._steps_beside += 1
        self._stepped = trained

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Training stands still for the last save."""
        began = time.monotonic()
        yield
        if self._open is not None:
            held = time.monotonic() - began
            self._open.after_agreed += held
            self._resumed += held

    def note_flush(self, *, is_writing: bool) -> None:
        if self._open is not None and self.is_flushing:
            # It may have ended at any time during other work, so that is left out unless it outlasted it.
            since_step = (self._began or time.monotonic()) - self._resumed - self._stepped
            self._unwatched = 0 if is_writing else self._unwatched + self._other_work_in(since_step)
            self._open.flush = self.trained_seconds - self._unwatched
        self.is_flushing &= is_writing

    def settle(self) -> None:
        """A step has passed, so once the last save is durable it can cost no more."""
        if self._open is not None and not self.is_flushing:
            self._open.after_agreed += self._slowdown()
            self.last, self._open = self._open, None

    def _other_work_in(self, seconds: float) -> float:
        """Of the time since the last step. Anything may follow a save that the script made itself."""
        usual = statistics.median(self._usual_steps) if self._usual_steps else 0
        follows_own_save = not self._was_due and self._steps_beside == 0
        return max(0, seconds - usual) if follows_own_save or 0 < _MOST_STEPS * usual < seconds else 0

    def _slowdown(self) -> float:
        """What the steps since the save took beyond their usual time and its usual scatter."""
        if len(self._usual_steps) < 3:
            return 0
        longest = _MOST_STEPS * statistics.median(self._usual_steps)
        steps = [step for step in self._usual_steps if step <= longest]
        usual = statistics.fmean(steps)
        scatter = math.sqrt(statistics.fmean((step - usual) ** 2 for step in steps) * self._steps_beside)
        return max(0, self._stepped - self._other_work - usual * self._steps_beside - scatter)
