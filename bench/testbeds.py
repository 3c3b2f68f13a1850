"""A real slurmctld and a real Kubernetes API server, each with nodes that exist only in its records.

They run in the private network of the cluster tests' Sandbox, which takes root.
"""

import contextlib
import ctypes
import http.client
import json
import os
import shutil
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measure import REPOSITORY, BenchError
from running import seconds_until

sys.path.append(str(REPOSITORY / "tests/cluster"))

CLONE_NEWNET = 0x40000000
PROGRAMS = {"slurm": ["slurmctld", "scontrol", "munged"], "kubernetes": ["etcd", "kube-apiserver"]}
SLURM_CONF = """\
ClusterName=bench
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={s}/munge.sock
StateSaveLocation={s}
SlurmctldPidFile={s}/slurmctld.pid
SelectType=select/cons_tres
SlurmdTimeout=0
NodeName={nodes} NodeAddr=127.0.0.1 NodeHostname=localhost Port={ports} CPUs=112 State=FUTURE
PartitionName=train Nodes=ALL Default=YES State=UP
"""


@dataclass
class Testbed:
    scheduler: str
    folder: Path
    env: dict[str, str]
    take_out: Callable[[str], object]  # as a script would, with one bare call
    out_at: dict[str, float] = field(default_factory=dict)  # when the scheduler said so, by time.monotonic()


def node_names(count: int) -> list[str]:
    return [f"n{number:05}" for number in range(1, count + 1)]


def host_list(count: int) -> str:
    return f"n[00001-{count:05}]"


def why_not(scheduler: str) -> str:
    """Empty if it can be run."""
    if scheduler == "none":
        return ""
    path = f"{os.environ['PATH']}:/usr/sbin:{REPOSITORY / 'build/kubernetes/bin'}"
    if os.geteuid() != 0:
        return "it takes root"
    absent = [program for program in PROGRAMS[scheduler] if not shutil.which(program, path=path)]
    return f"{absent[0]} is not installed; `make test-cluster` installs it" if absent else ""


@contextlib.contextmanager
def joined(network: str) -> Iterator[None]:
    """For this thread, and for the threads and processes that it starts."""
    setns = ctypes.CDLL(None, use_errno=True).setns
    with open("/proc/thread-self/ns/net") as own, open(network) as other:
        if setns(other.fileno(), CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), f"cannot join {network}")
        try:
            yield
        finally:
            setns(own.fileno(), CLONE_NEWNET)


def follow_slurm(log: Path, bed: Testbed, over: threading.Event) -> None:
    """Asking sinfo this often would slow down what is measured."""
    with log.open() as file:
        rest = ""
        while not over.wait(0.002):
            *lines, rest = (rest + file.read()).split("\n")
            for line in lines:
                node, _, state = line.partition("update_node: node ")[2].partition(" state set to ")
                if state.startswith("DRAIN"):
                    bed.out_at.setdefault(node, time.monotonic())


def start_slurm(box: Any, count: int, over: threading.Event) -> Testbed:
    s = box.folder("slurm")
    text = SLURM_CONF.format(s=s, nodes=host_list(count), ports=f"[10001-{10000 + count}]")
    box.env["SLURM_CONF"] = str(box.write("slurm/slurm.conf", text))
    box.run("mungekey", "-c", "-k", s / "key")
    files = f"--key-file={s}/key --socket={s}/munge.sock --pid-file={s}/pid --seed-file={s}/seed"
    box.start("munged", "munged", "-F", "-f", *files.split())
    seconds_until((s / "munge.sock").exists, 30)
    box.start("slurmctld", "slurmctld", "-D", "-c")
    box.wait_for_port(6817)
    # Even with SlurmdTimeout=0 it calls each slurmd once, 3 s after its start, unless the node is FUTURE.
    time.sleep(8)
    for state in (["State=DOWN", "Reason=bench"], ["State=IDLE"]):
        box.run("scontrol", "update", f"NodeName={host_list(count)}", *state)

    def drain(node: str) -> None:
        words = ["scontrol", "update", f"NodeName={node}", "State=DRAIN", "Reason=bench"]
        subprocess.run(words, env=box.env, check=True)

    bed = Testbed("slurm", box.root, box.env, drain)
    threading.Thread(target=follow_slurm, args=[box.root / "log/slurmctld", bed, over], daemon=True).start()
    return bed


def follow_kubernetes(watch: http.client.HTTPResponse, bed: Testbed) -> None:
    with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
        for line in watch:
            node = json.loads(line)["object"]
            if node.get("spec", {}).get("unschedulable"):
                bed.out_at.setdefault(node["metadata"]["name"], time.monotonic())


def start_kubernetes(box: Any, count: int) -> Testbed:
    from kubernetes_cluster import Kubernetes

    cluster = Kubernetes(box)
    cluster.add_nodes(*node_names(count))
    cordon = {"spec": {"unschedulable": True}}
    bed = Testbed(
        "kubernetes", box.root, box.env, lambda node: cluster.call("PATCH", f"nodes/{node}", cordon)
    )
    tls = ssl.create_default_context(cafile=box.root / "certs/apiserver.crt")
    connection = http.client.HTTPSConnection("127.0.0.1", 6443, context=tls)
    target = "/api/v1/nodes?watch=1&fieldSelector=spec.unschedulable%3Dtrue"
    connection.request("GET", target, headers={"Authorization": "Bearer t"})
    threading.Thread(target=follow_kubernetes, args=[connection.getresponse(), bed], daemon=True).start()
    return bed


@contextlib.contextmanager
def testbed(scheduler: str, count: int, folder: Path) -> Iterator[Testbed]:
    """Within the block, this thread is in the scheduler's network."""
    if scheduler == "none":
        yield Testbed(scheduler, folder, dict(os.environ), lambda _: None)
        return
    from sandbox import Sandbox

    over = threading.Event()
    try:
        with contextlib.closing(Sandbox()) as box, joined(box.network):
            yield start_slurm(box, count, over) if scheduler == "slurm" else start_kubernetes(box, count)
    except (AssertionError, subprocess.CalledProcessError) as error:
        raise BenchError(f"{scheduler}: {error}") from error
    finally:
        over.set()
