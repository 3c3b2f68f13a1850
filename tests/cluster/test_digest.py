"""The Slurm recipe, run by a real srun."""

import shutil

import pytest
from sandbox import NODES, REPOSITORY

RECIPE = REPOSITORY / "deploy/slurm/digest"
XID = "[  812.000000] NVRM: Xid (PCI:0000:9b:00): 79, pid=41, GPU has fallen off the bus.\n"
ROUTINE = "[  700.000000] eth0: renamed from veth1\n"


@pytest.fixture(scope="module")
def own_logs(sandbox):
    """Each node's dmesg, which names no host."""
    for node in NODES:
        sandbox.write(f"own/{node}/dmesg", ROUTINE + (XID if node == "n3" else ""))
    return sandbox.root / "own"


def diagnosis(sandbox, *words):
    return sandbox.run("backstay", "diagnose", *words, "--json").stdout


def test_each_node_digests_its_own_logs(sandbox, slurm, own_logs):
    sandbox.run(RECIPE, "own digests", own_logs / "%N/dmesg", "/no/such/log", "--", "--nodes=4")

    digests = sandbox.root / "own digests"
    assert sorted(path.name for path in digests.iterdir()) == [f"{node}.digest" for node in NODES]
    assert diagnosis(sandbox, digests) == diagnosis(sandbox, own_logs)
    assert sandbox.json("backstay", "diagnose", digests)["incidents"][0]["host"] == "n3"


def test_tasks_divide_a_shared_folder(sandbox, slurm):
    fleet = shutil.copytree(REPOSITORY / "tests/data/fleet-example", sandbox.root / "fleet")
    sandbox.run(RECIPE, "--shared", "parts", fleet / "logs", "--", "--nodes=4", "--ntasks=8")

    assert len(list((sandbox.root / "parts").iterdir())) == 8
    inventory = ["--inventory", fleet / "inventory.csv"]
    assert diagnosis(sandbox, "parts", *inventory) == diagnosis(sandbox, fleet / "logs", *inventory)


def test_a_node_without_logs_fails_alone(sandbox, slurm):
    for node in NODES[1:]:
        sandbox.write(f"some/{node}.log", ROUTINE)
    done = sandbox.run(RECIPE, "some-digests", "some/%N.log", "--", "--nodes=4", check=False)

    assert done.returncode == 2
    assert "n1 has none of" in done.stderr
    assert sandbox.json("backstay", "diagnose", "some-digests")["hosts"] == 3


def test_old_digests_are_not_mixed_in(sandbox, slurm, own_logs):
    sandbox.write("used/n9.digest", "")
    done = sandbox.run(RECIPE, "used", own_logs, check=False)

    assert done.returncode == 2
    assert "not empty" in done.stderr
