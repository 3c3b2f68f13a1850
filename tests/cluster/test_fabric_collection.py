"""collect --fabric against ibsim, under the real opensm and diagnostics."""

import subprocess

from sandbox import wait_for

FABRIC = """\
Hca 1 "n1"
[1] "leaf1"[1]

Hca 1 "n2"
[1] "leaf1"[2]

Hca 1 "n3"
[1] "leaf1"[3]

Switch 8 "leaf1"
[1] "n1"[1]
[2] "n2"[1]
[3] "n3"[1]
"""


def test_a_bad_port_and_a_pulled_cable_reach_the_bundle(sandbox, tmp_path):
    sandbox.env |= {"OSM_TMP_DIR": str(sandbox.root), "OSM_CACHE_DIR": str(sandbox.root)}
    sandbox.sh("mount -t tmpfs none /var/log")
    simulator = sandbox.start(
        "ibsim", "ibsim", "-s", sandbox.write("fabric.net", FABRIC), stdin=subprocess.PIPE
    )
    wait_for(lambda: "sim:ctl" in sandbox.sh("ss -xa"), "ibsim")
    sandbox.sh("ibsim-run opensm -o -f /var/log/opensm.log")
    simulator.stdin.write(
        b'PerformanceSet "leaf1"[2] PortCounters.SymbolErrorCounter=500\nUnlink "leaf1"[3]\n'
    )
    simulator.stdin.flush()
    wait_for(lambda: "n3" not in sandbox.sh("ibsim-run ibhosts"), "the cable to be out")
    for tool in ["iblinkinfo", "ibqueryerrors"]:
        sandbox.write(f"bin/{tool}", f'#!/bin/sh\nexec ibsim-run /usr/sbin/{tool} "$@"\n', 0o755)

    assert sandbox.json("backstay", "collect", "--fabric", "--out", tmp_path)["warnings"] == []
    assert "SymbolErrorCounter == 500" in (tmp_path / "fabric/ibqueryerrors.txt").read_text()
    assert "Down/" in (tmp_path / "fabric/iblinkinfo.txt").read_text()
    assert "SUBNET UP" in (tmp_path / "fabric/opensm.log").read_text()
    assert sandbox.json("backstay", "diagnose", tmp_path)["events"] > 0
