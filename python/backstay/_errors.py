"""What checkpoints raise and warn of."""

import inspect
import os
import traceback
import warnings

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


class Unsound(CheckpointError):
    """This checkpoint cannot be read, though an older one may be."""


def warn(message: str) -> None:
    """It points at the caller's line."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe()))
    own = next((depth for depth, file in enumerate(files) if not file.startswith(_PACKAGE)), 0)
    warnings.warn(f"backstay: {message}", CheckpointWarning, stacklevel=own + 1)


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, CheckpointError) else f"{type(error).__name__}: {error}"
