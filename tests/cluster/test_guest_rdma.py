"""The active check of an RDMA port, with the real ib_write_bw on Soft-RoCE."""

import json
import shutil

import pytest
from guest import booted_guest


@pytest.fixture
def guest():
    if not shutil.which("ib_write_bw"):
        pytest.skip("this needs perftest; run tools/install-deps cluster")
    with booted_guest() as guest:
        yield guest


def test_a_port_writes_to_itself(guest):
    guest.sh("""
        modprobe -d /kernel -a crc32_generic rdma_rxe ib_uverbs veth
        mkdir -p /etc/libibverbs.d
        echo 'driver rxe' >/etc/libibverbs.d/rxe.driver
        ip link add v0 type veth peer name v1
        ip address add 192.0.2.1/24 dev v0
        ip link set v0 up
        ip link set v1 up
        rdma link add rxe0 type rxe netdev v0
        until grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state; do sleep 0.2; done
    """)
    # On a busy machine, the emulator completes no write in the two seconds of the level bootstrap.
    report = guest.sh("backstay check --level burn-in --only active.rdma --json 2>/dev/null || true")
    (finding,) = json.loads(report)["checks"]
    assert (finding["component"], finding["status"]) == ("rxe0/1", "healthy"), finding
    assert finding["reading"].endswith(" Gb/s")
    assert float(finding["reading"].split()[0]) > 0
