"""What the library raises and warns of."""

import inspect
import os
import traceback
import warnings
from collections.abc import Sequence

_PACKAGE = os.path.dirname(__file__) + os.sep


class CheckpointError(RuntimeError):
    """A save or a load failed. The message names the cause."""


class CheckpointWarning(RuntimeWarning):
    """Something is wrong, such as a damaged checkpoint that was passed over, but training can go on."""


class Preempted(SystemExit):
    """The job was told to stop, and `step` is durable. Uncaught, it exits with 128 plus the signal."""

    def __init__(self, step: int, signal: int) -> None:
        super().__init__(128 + signal)
        self.step = step
        self.signal = signal

    def __reduce__(self) -> tuple[type, tuple[int, int]]:
        # A process pool pickles it, and would make it anew from the exit status alone.
        return type(self), (self.step, self.signal)


class WrongNumbers(RuntimeError):
    """A Guard found numbers that training must not go on with. Every rank raises it alike.

    `verdict` is "device", "data", "divergence" or "unknown". `ranks` are the global ranks that are to blame,
    and is empty if that cannot be told.
    """

    def __init__(self, text: str, step: int = 0, ranks: Sequence[int] = (), verdict: str = "unknown") -> None:
        super().__init__(text)
        self.step = step
        self.ranks = list(ranks)
        self.verdict = verdict


class Unsound(CheckpointError):
    """This checkpoint cannot be read, though an older one may be."""


def warn(message: str, category: type[Warning] = CheckpointWarning) -> None:
    """It points at the caller's line."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe()))
    own = next((depth for depth, file in enumerate(files) if not file.startswith(_PACKAGE)), 0)
    warnings.warn(f"backstay: {message}", category, stacklevel=own + 1)


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, CheckpointError) else f"{type(error).__name__}: {error}"
