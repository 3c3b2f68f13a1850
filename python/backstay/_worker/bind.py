"""Keeps this process near its GPU. Where the system does not allow that, nothing changes."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence

# The numbers of get_mempolicy and set_mempolicy, which the C library does not wrap.
_POLICY_CALLS = {"x86_64": (239, 238), "aarch64": (236, 237)}
_MPOL_DEFAULT, _MPOL_PREFERRED = 0, 1
_MOST_NODES = 1024


def bind(cores: Sequence[int], memory_node: int) -> None:
    """The cores hold for every thread. The memory policy holds for this one, and for what it starts."""
    for thread in _threads():
        with contextlib.suppress(OSError, ValueError):
            os.sched_setaffinity(thread, cores)
    with contextlib.suppress(OSError, ImportError):
        _prefer(memory_node)


def _threads() -> list[int]:
    try:
        return [int(name) for name in os.listdir("/proc/self/task")]
    except OSError:
        return [0]


def _prefer(node: int) -> None:
    """Only a preference, so that a full node spills over and does not wake the OOM killer."""
    calls = _POLICY_CALLS.get(os.uname().machine)
    if calls is None or sys.maxsize < 1 << 32 or not 0 <= node < _MOST_NODES:
        return
    import ctypes

    syscall, word = ctypes.CDLL(None).syscall, ctypes.c_ulong
    mode = ctypes.c_int()
    failed = syscall(word(calls[0]), ctypes.byref(mode), None, word(0), None, word(0))
    if failed or mode.value != _MPOL_DEFAULT:  # what the user chose, with numactl or srun, stays
        return
    mask = (word * (_MOST_NODES // 64))()
    mask[node // 64] = 1 << node % 64
    # The kernel reads one bit fewer than it is told.
    syscall(word(calls[1]), word(_MPOL_PREFERRED), mask, word(_MOST_NODES + 1))
