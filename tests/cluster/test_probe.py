"""Real Gloo collectives among eight hosts: network namespaces on two bridges, inside the sandbox."""

import json

import pytest
from controller_process import Controller
from sandbox import REPOSITORY, wait_for
from ssh_servers import ssh_config, start_sshd

PYTHON = REPOSITORY / ".venv/bin/python"
HOSTS = [f"h{number}" for number in range(1, 9)]
# So modest that the link sets the pace, however busy the processors are.
USUAL, THROTTLED = 40, 8  # Mbit/s
PAYLOADS = ["--min-bytes", "4K", "--max-bytes", "1M", "--timeout", "10m"]


class Fabric:
    """h1 to h4 are on leaf1, h5 to h8 on leaf2, and the cable `uplink` joins the two."""

    def __init__(self, sandbox):
        assert PYTHON.exists(), "run make python"
        self.sandbox = sandbox
        script = ["ip link add uplink type veth peer name uplink-far"]
        for leaf, port in [("leaf1", "uplink"), ("leaf2", "uplink-far")]:
            script += [f"ip link add {leaf} up type bridge", f"ip link set {port} master {leaf} up"]
        rows = ["host,leaf,address"]
        for number, host in enumerate(HOSTS, 1):
            leaf, address = f"leaf{1 if number <= 4 else 2}", f"10.99.0.{number}"
            rows.append(f"{host},{leaf},{address}")
            script += [
                f"ip netns add {host}",
                f"ip link add to-{host} up master {leaf} type veth peer name eth0 netns {host}",
                f"ip -n {host} addr add {address}/24 dev eth0",
                f"ip -n {host} link set eth0 up",
                f"ip -n {host} link set lo up",
            ]
        sandbox.sh("\n".join(script))
        self.inventory = sandbox.write("hosts.csv", "\n".join(rows) + "\n")

    def shape(self, usual, **rates):
        """Both directions of each cable. None leaves it unshaped."""
        script = []
        for cable in [*HOSTS, "uplink"]:
            ends = [(f"-n {cable}", "eth0"), ("", f"to-{cable}")]
            for where, device in [("", "uplink"), ("", "uplink-far")] if cable == "uplink" else ends:
                script.append(f"tc {where} qdisc del dev {device} root 2>/dev/null || true")
                if rate := rates.get(cable, usual):
                    tbf = f"tbf rate {rate}mbit burst 32kb limit 4mb"
                    script.append(f"tc {where} qdisc add dev {device} root {tbf}")
        self.sandbox.sh("\n".join(script))

    def words(self, nodes, python=PYTHON):
        launch = ["--launch", "ip netns exec {node} env NODE={node}", "--inventory", self.inventory]
        return ["backstay", "probe", "--hosts", nodes, *launch, "--python", python, *PAYLOADS]

    def probe(self, nodes, *more, python=PYTHON):
        return outcome_of(self.sandbox, *self.words(nodes, python), *more)


def outcome_of(sandbox, *words):
    """The exit status and the result."""
    done = sandbox.run(*words, "--json", check=False, timeout=1800)
    assert done.stdout, done.stderr
    result = json.loads(done.stdout)
    print(result["summary"])
    for group in result["groups"]:
        print({key: value for key, value in group.items() if key != "payloads"})
    return done.returncode, result


def findings(result):
    nodes = {node["name"]: node["glyph"] for node in result["nodes"] if node["status"] != "healthy"}
    return nodes, [link["name"] for link in result["links"]]


@pytest.fixture(scope="module")
def fabric(sandbox):
    return Fabric(sandbox)


def test_names_the_host_behind_a_throttled_link(fabric):
    fabric.shape(USUAL, h6=THROTTLED)
    status, result = fabric.probe("h[1-8]")
    assert (status, findings(result)) == (1, ({"h6": "fabric.slow_node"}, []))
    nodes = {node["name"]: node for node in result["nodes"]}
    assert nodes["h6"]["speed"] < 0.4
    # Between two ranks, the bus bandwidth is the link's.
    assert 0.5 < nodes["h6"]["bus_bytes_s"] / (THROTTLED * 1e6 / 8) < 1.1
    assert {each["collective"] for each in result["payloads"]} == {"all_reduce", "all_gather", "all_to_all"}


@pytest.mark.parametrize("rate", [USUAL, None])
def test_names_nobody_when_none_is_throttled(fabric, rate):
    fabric.shape(rate)
    status, result = fabric.probe("h[1-8]", *([] if rate else ["--workload", "echo backstay-canary speed=1"]))
    assert (status, findings(result)) == (0, ({}, []))


def test_names_a_throttled_uplink_and_no_host(fabric):
    fabric.shape(USUAL, uplink=THROTTLED)
    status, result = fabric.probe("h[1-8]")
    assert (status, findings(result)) == (1, ({}, ["leaf1 to leaf2 uplink"]))


def test_names_the_host_whose_data_is_wrong(fabric):
    fabric.shape(None)
    flipping = fabric.sandbox.write(
        "flipping-python",
        f"""#!{PYTHON}
import os, sys, torch, torch.distributed as dist
right = dist.all_to_all_single
def flipping(result, data):
    right(result, data)
    if os.environ["NODE"] == "h2" and len(result) == 65536:
        result.view(torch.int32)[-1] ^= 1
dist.all_to_all_single = flipping
source, sys.argv = sys.argv[2], ["-c", *sys.argv[3:]]
exec(source, {{"__name__": "__main__"}})
""",
        0o755,
    )
    status, result = fabric.probe("h[1-3]", python=flipping)
    assert (status, findings(result)) == (1, ({"h2": "fabric.wrong_data"}, []))
    assert "all_to_all of 256 KiB gave 1 wrong value at rank 0 (h2)" in result["nodes"][1]["detail"]


def test_the_canary_repeats_its_loss_and_the_controller_keeps_the_result(fabric):
    fabric.shape(None)
    with Controller(fabric.sandbox.folder("controller"), sandbox=fabric.sandbox) as controller:
        status, result = fabric.probe("h[1-2]", "--canary", "--controller", controller.url)
        assert status == 0
        losses = [group["canary"]["loss"] for group in result["groups"]]
        assert len(losses) == 2 and len(set(losses)) == 1
        assert float(losses[0]) < 3.5  # guessing gives ln 64, which is 4.16
        assert controller.get("probes")["probes"][0]["nodes"] == result["nodes"]

        fabric.shape(USUAL)
        status, result = fabric.probe("h[1-2]", "--controller", controller.url)
        assert (status, findings(result)[1]) == (1, ["h[1-2] or the path between them"])


def test_nothing_is_left_running_when_it_is_killed(fabric):
    sandbox = fabric.sandbox
    sleeper = sandbox.write("sleeping-python", "#!/bin/sh\nexec sleep 31415\n", 0o755)
    pid = sandbox.root / "probe.pid"
    sandbox.start("probe", "sh", "-c", f'echo $$ >{pid}; exec "$@"', "sh", *fabric.words("h[1-2]", sleeper))

    def sleepers():
        return sandbox.sh("cat /proc/[0-9]*/cmdline 2>/dev/null || true").count("sleep\00031415")

    wait_for(lambda: sleepers() == 2, "the jobs to start")
    sandbox.sh(f"kill -9 {pid.read_text()}")
    wait_for(lambda: sleepers() == 0, "the jobs to end")


def test_by_ssh(sandbox):
    for node in ["n1", "n2"]:
        start_sshd(sandbox, node)
    sandbox.write("bin/ssh", f'#!/bin/sh\nexec /usr/bin/ssh -F {ssh_config(sandbox)} "$@"\n', 0o755)
    words = ["backstay", "probe", "--ssh", "--hosts", "n[1-2]", "--python", PYTHON, *PAYLOADS]
    status, result = outcome_of(sandbox, *words)
    assert (status, result["method"]) == (0, "torch-gloo up to 1 MiB")


def test_through_slurm(sandbox, slurm):
    words = ["backstay", "probe", "--hosts", "n[3-4]", "--python", PYTHON, *PAYLOADS]
    status, result = outcome_of(sandbox, *words)
    assert (status, result["method"]) == (0, "torch-gloo up to 1 MiB")
    assert sandbox.sh("squeue -h -t pending,running") == ""
