"""Real daemons in private namespaces. The tests of one file share a sandbox, and its Slurm."""

import os

import pytest
from sandbox import Sandbox
from slurm_cluster import Slurm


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
