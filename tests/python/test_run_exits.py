"""Which workers count as the cause of a failure, by what NCCL's back ends say as they end."""

import signal
from types import SimpleNamespace

import pytest
from backstay._run.exits import culprits_of

RAISED = {"type": "DistBackendError", "text": "NCCL operation failed"}


def aborted(rank, errors, error=None):
    status = 1 if error else -signal.SIGABRT
    return dict(rank=rank, errors=errors, error=error, status=status, was_stopped=False, ended_at=1)


@pytest.mark.parametrize(
    ("errors", "error"),
    [
        ("watchdog thread terminated with exception: CUDA error: device-side assert triggered", None),
        ("CUDA error during end event query: 700\ntimeout watchdog detected operation error", None),
        ("CUDA error during end event query: 700", RAISED),
    ],
)
def test_a_rank_that_the_watchdog_ends_for_its_own_cuda_error_is_no_victim(errors, error):
    others = [
        aborted(0, "caught: CUDA error: out of memory\nWatchdog caught collective operation timeout"),
        aborted(2, "", RAISED),
        aborted(3, "watchdog thread terminated with exception: CUDA error: Invalid access of peer GPU"),
    ]
    failure = SimpleNamespace(workers=[*others, aborted(1, errors, error)])
    assert [worker["rank"] for worker in culprits_of(failure)] == [1]
