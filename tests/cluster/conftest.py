"""Real daemons in private namespaces. The tests of one file share a sandbox, and its Slurm."""

import os

import pytest
from fuse_mounts import Fuse
from helm_chart import Chart
from hosts import Hosts
from kubernetes_cluster import Kubernetes
from sandbox import Sandbox
from slurm_cluster import Slurm
from stand_in_kubelet import Kubelet


@pytest.fixture(scope="module")
def sandbox():
    if os.geteuid() != 0:
        pytest.fail("the cluster tests need root, to create namespaces and to run slurmd and sshd in them")
    box = Sandbox()
    yield box
    box.close()


@pytest.fixture(scope="module")
def slurm(sandbox):
    """Nodes n1 to n4. Run Slurm's commands with sandbox.run() or sandbox.sh()."""
    return Slurm(sandbox)


@pytest.fixture(scope="module")
def kubernetes(sandbox):
    """An API server with no nodes. kubectl in the sandbox is its administrator."""
    cluster = Kubernetes(sandbox)
    yield cluster
    cluster.close()


@pytest.fixture(scope="module")
def kubelet_and_scheduler(kubernetes):
    """With the shipped rights applied, and the controller's token where a pod would find it."""
    kubernetes.start_scheduler()
    Chart(kubernetes).apply("controller-rights", "probes", enforce=True, probes={"enabled": True})
    kubernetes.log_in_as_controller()
    with Kubelet(kubernetes) as kubelet:
        yield kubelet


@pytest.fixture
def fuse(sandbox):
    mounts = []

    def mount(name, *daemon):
        mounts.append(Fuse(sandbox, name, *(daemon or ("bindfs", "-f", sandbox.folder("back")))))
        return mounts[-1]

    yield mount
    for one in mounts:
        one.close()


@pytest.fixture(scope="module")
def all_hosts(sandbox):
    hosts = Hosts(sandbox)
    yield hosts
    hosts.close()


@pytest.fixture
def hosts(all_hosts):
    yield all_hosts
    all_hosts.reset()
