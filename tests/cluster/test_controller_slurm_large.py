"""A real slurmctld of 10,000 nodes, all but four of them powered down. Run with -s to see the times."""

import time

import pytest
from controller_process import Controller
from sandbox import wait_for
from slurm_cluster import Slurm
from slurm_fleet import WITHOUT_ACCOUNTING

CLOUD = """\
PrivateData=cloud
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=86400
NodeName=c[0001-9996] State=CLOUD CPUs=8 Features=ib,h100
PartitionName=cloud Nodes=c[0001-9996] Hidden=YES
"""


class LargeSlurm(Slurm):
    def wait_until_idle(self):
        wait_for(lambda: self.sandbox.sh("sinfo -h -p train -o %D:%t || true") == "4:idle\n", "idle nodes")


@pytest.fixture(scope="module", autouse=True)
def large_slurm(sandbox):
    LargeSlurm(sandbox, WITHOUT_ACCOUNTING.replace("Nodes=ALL", "Nodes=n[1-4]") + CLOUD)


def test_a_burst_of_drains_among_ten_thousand_nodes(sandbox, tmp_path):
    config = {"scheduler": "slurm", "enforce": True}
    with Controller(tmp_path, config, sandbox=sandbox) as controller:
        wait_for(lambda: controller.get("status")["capacity"]["nodes"] == 10_000, "every node")
        assert controller.node("c0001")["suspension"] == "maintenance: power saving"
        names = [f"c{number:04}" for number in range(1, 9000, 60)]

        def drained():
            return sandbox.sh("scontrol -a -o show node | grep -c 'Reason=backstay: ' || true").strip()

        began = time.monotonic()
        controller.order("quarantine", *names, reason='it\'s "odd" | 90 °C')
        wait_for(lambda: controller.node(names[-1])["scheduler_hold"] == "out", "the drains")
        print(f"150 drains were made and seen after {time.monotonic() - began:.2f} s")
        assert drained() == "150"
        controller.order("release", *names)
        wait_for(lambda: drained() == "0", "the resumes")
        assert controller.get("incidents")["incidents"] == []


def test_a_drain_overtakes_the_publishing_of_ten_thousand_nodes(sandbox, tmp_path):
    def published():
        return int(sandbox.sh("scontrol -a show node | grep -c 'ActiveFeatures=.*backstay-risk' || true"))

    config = {"scheduler": "slurm", "enforce": True, "publish": True}
    with Controller(tmp_path, config, sandbox=sandbox) as controller:
        wait_for(lambda: "backstay-risk" in sandbox.sh("scontrol -a show node c0001"), "the first batch")
        began = time.monotonic()
        controller.order("quarantine", "n1")
        wait_for(lambda: "DRAIN" in sandbox.sh("scontrol show node n1"), "the drain")
        print(f"drained after {time.monotonic() - began:.2f} s")
        assert published() < 10_000
        wait_for(lambda: "backstay-risk" in sandbox.sh("scontrol show node n4"), "the last batch", 600)
        print(f"the other batches were done after {time.monotonic() - began:.2f} s")
        assert published() == 10_000
