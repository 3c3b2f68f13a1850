"""Topologies from the real ibnetdiscover and kubectl, and one written for the real Slurm."""

import json
import re
import subprocess

import pytest
from sandbox import wait_for
from slurm_cluster import SLURM_CONF, Slurm

# Two rails. The names are of the kinds that Slurm would not take as they are.
LEAVES = {
    "MF0;rail 0/a:MQM9700/U1": ["n1", "n3"],
    "rail 1, a": ["n1", "n3"],
    "rail (0) b": ["n2", "n4", "login-1a"],
    "rail=1 b": ["n2", "n4", "login-1a", "login-2a"],
}
SPINES = ["spine 1", "spine 2"]


def net_file():
    hosts, switches = "", ""
    for number, (leaf, names) in enumerate(LEAVES.items(), 1):
        switches += f'Switch 8 "{leaf}"\n'
        for port, name in enumerate(names, 1):
            hosts += f'Hca 1 "{name} mlx5_{number}"\n[1] "{leaf}"[{port}]\n\n'
            switches += f'[{port}] "{name} mlx5_{number}"[1]\n'
        switches += "".join(f'[{port}] "{spine}"[{number}]\n' for port, spine in enumerate(SPINES, 7)) + "\n"
    for port, spine in enumerate(SPINES, 7):
        switches += f'Switch 8 "{spine}"\n'
        switches += "".join(f'[{number}] "{leaf}"[{port}]\n' for number, leaf in enumerate(LEAVES, 1)) + "\n"
    return hosts + switches


def leaves_under_one_root(topology):
    assert [domain["parent"] for domain in topology["domains"]].count(None) == 1
    return sorted(sorted(domain["nodes"]) for domain in topology["domains"] if domain["nodes"])


@pytest.fixture(scope="module")
def fabric(sandbox):
    sandbox.start("ibsim", "ibsim", "-s", sandbox.write("fabric.net", net_file()), stdin=subprocess.PIPE)
    wait_for(lambda: "sim:ctl" in sandbox.sh("ss -xa"), "ibsim")


@pytest.mark.parametrize("flags", ["", "--ports", "--grouping"])
def test_each_layout_of_ibnetdiscover_gives_the_fabric(sandbox, fabric, flags):
    output = sandbox.sh(f"ibsim-run ibnetdiscover {flags}")
    leaves = leaves_under_one_root(sandbox.json("backstay", "topology", "-", stdin=output))
    assert leaves == [["login-1a", "login-2a", "n2", "n4"], ["n1", "n3"]]


def test_slurm_takes_the_written_file_and_places_by_it(sandbox, fabric):
    written = sandbox.sh("ibsim-run ibnetdiscover | backstay topology - --format conf")
    sandbox.write("slurm/topology.conf", written)
    Slurm(sandbox, re.sub(r"AccountingStorage.*\n", "", SLURM_CONF) + "TopologyPlugin=topology/tree\n")

    shown = sandbox.json("backstay", "topology", "-", stdin=sandbox.sh("scontrol show topology"))
    assert shown == sandbox.json("backstay", "topology", "-", stdin=written)
    assert ["n1", "n3"] in leaves_under_one_root(shown)
    assert sorted(sandbox.sh("srun -N2 printenv SLURMD_NODENAME").split()) in (["n1", "n3"], ["n2", "n4"])


def test_nodes_as_the_real_kubectl_prints_them(sandbox, kubernetes):
    for number, leaf in enumerate(["007", "007", "true"], 1):
        labels = {"network.topology.nvidia.com/leaf": leaf, "nvidia.com/gpu.clique": "f00d.1"}
        metadata = {"name": f"k{number}", "labels": labels, "annotations": {"note": "name: no\n- labels:"}}
        node = {"apiVersion": "v1", "kind": "Node", "metadata": metadata}
        sandbox.sh("kubectl apply -f -", stdin=json.dumps(node))
    sandbox.sh("kubectl cordon k1 && kubectl taint node k3 backstay/hold=spare:NoSchedule")
    for output in ["json", "yaml", "yaml --show-managed-fields"]:
        topology = sandbox.json(
            "backstay", "topology", "-", stdin=sandbox.sh(f"kubectl get nodes -o {output}")
        )
        domains = [(domain["name"], domain["nodes"]) for domain in topology["domains"]]
        assert domains == [("007", ["k1", "k2"]), ("true", ["k3"]), ("f00d.1", [])]
        assert [node["reason"] for node in topology["unavailable"]] == [
            "cordoned",
            "held by backstay (spare)",
        ]
