"""What /proc says of a worker. A held GIL or a freeze does not hinder that."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import time

_TICKS = os.sysconf("SC_CLK_TCK")
# Where the kernel has a thread wait for a file server, which some do in an interruptible sleep.
_STORAGE_WAIT = re.compile(r"nfs|rpc_|fuse|request_wait_answer|ptlrpc|osc_|cl_sync|ceph|cifs|smb|cxi|beegfs")
_DRIVER_WAIT = re.compile(r"^_?nv(?!me)|os_acquire|os_wait|uvm|amdgpu|kfd|dma_fence|mlx5|cmd_exec|ib_|rdma")


@dataclasses.dataclass
class Usage:
    """Of a process and all below it."""

    own_cpu_s: float = 0
    childrens_cpu_s: float = 0
    moved_bytes: int = 0
    is_runnable: bool = False  # its main thread
    waits_for_storage: bool = False


def _text(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:  # it has ended, or this kernel has no such file
        return ""


def _stat(path: str) -> list[str]:
    """From the state on; the name before it may hold anything."""
    return _text(f"{path}/stat").rpartition(")")[2].split()


def own_age() -> float:
    started = _stat("/proc/self")[19:20]
    return max(time.clock_gettime(time.CLOCK_BOOTTIME) - int(started[0]) / _TICKS, 0) if started else 0


def own_orphans() -> list[int]:
    """With the children that the main thread has started."""
    return [int(pid) for pid in _text(f"/proc/self/task/{os.getpid()}/children").split()]


def state_of(pid: int) -> str:
    return "".join(_stat(f"/proc/{pid}")[:1])


def is_frozen(pid: int) -> bool:
    return state_of(pid) == "T" or _is_in_frozen_cgroup(pid)


def _is_in_frozen_cgroup(pid: int) -> bool:
    for line in _text(f"/proc/{pid}/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers == "freezer" and _text(f"/sys/fs/cgroup/freezer{path}/freezer.state").startswith("F"):
            return True
        for root in ("/sys/fs/cgroup", "/sys/fs/cgroup/unified") if not controllers else ():
            if "frozen 1" in _text(f"{root}{path}/cgroup.events"):
                return True
    return False


def usage_of(root: int) -> Usage:
    usage, waiting = Usage(), [root]
    while waiting:
        pid = waiting.pop()
        if len(stat := _stat(f"/proc/{pid}")) < 15:
            continue
        own, reaped = (int(stat[11]) + int(stat[12])) / _TICKS, (int(stat[13]) + int(stat[14])) / _TICKS
        if pid == root:
            usage.own_cpu_s, usage.is_runnable = own, stat[0] == "R"
        usage.childrens_cpu_s += reaped if pid == root else reaped + own
        usage.moved_bytes += sum(map(int, re.findall(r"^[rw]char: (\d+)", _text(f"/proc/{pid}/io"), re.M)))
        with contextlib.suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                path = f"/proc/{pid}/task/{thread}"
                usage.waits_for_storage |= _waits_for_storage(path)
                waiting += map(int, _text(f"{path}/children").split())
    return usage


def _waits_for_storage(thread: str) -> bool:
    where = _text(f"{thread}/wchan")
    return bool(_STORAGE_WAIT.search(where)) or (
        _stat(thread)[:1] == ["D"] and not _DRIVER_WAIT.search(where)
    )
