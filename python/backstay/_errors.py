"""What checkpoints raise and warn of."""

import warnings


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
    warnings.warn(f"backstay: {message}", CheckpointWarning, stacklevel=2)


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, CheckpointError) else f"{type(error).__name__}: {error}"
