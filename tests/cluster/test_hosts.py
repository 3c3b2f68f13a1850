"""Each fault of hosts.py does what it says, or the tests that use them would pass for the wrong reason."""

import signal
import time

import pytest

SERVER = """
import socket
server, held = socket.create_server(("", 7000)), []
while True:
    held.append(server.accept())
"""
CLIENT = """
import socket
peer = socket.create_connection(("h1", 7000))
print("connected")
peer.recv(1)
"""
TRAINING = """
import socket, torch, torch.distributed as dist
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
model(torch.tensor([float(socket.gethostname()[1:])])).backward()
print("mean", round(model.module.weight.grad.item(), 3), "of", dist.get_world_size())
dist.barrier()
dist.destroy_process_group()
"""


def serve(hosts, host):
    server = hosts.start(host, f"server-{host}", "python", "-c", SERVER)
    hosts.wait_for_port(host, 7000)
    return server


def connected_pair(hosts):
    server = serve(hosts, "h1")
    client = hosts.start("h2", "client", "python", "-c", CLIENT)
    client.wait_for_output("connected")
    return server, client


def reaches(hosts, host, other):
    connect = f"import socket; socket.create_connection(('{other}', 7000), 2)"
    return hosts.run(host, "python", "-c", connect, check=False).returncode == 0


def test_a_crash_is_heard_at_once_and_the_host_can_be_used_again(hosts):
    server, client = connected_pair(hosts)
    hosts.crash("h1")
    assert server.wait(10) == 137
    client.wait(10)
    serve(hosts, "h1")
    assert reaches(hosts, "h2", "h1")


def test_a_loss_of_power_is_not_heard(hosts):
    server, client = connected_pair(hosts)
    hosts.power_off("h1")
    assert server.wait(10) == 137
    time.sleep(2)
    assert client.status() is None
    hosts.power_on("h1")
    serve(hosts, "h1")
    assert reaches(hosts, "h2", "h1")


def test_the_halves_of_a_partition_reach_only_themselves_until_it_heals(hosts):
    _, client = connected_pair(hosts)
    serve(hosts, "h4")
    hosts.partition("h1", "h3")
    assert reaches(hosts, "h3", "h1") and reaches(hosts, "h2", "h4")
    assert not reaches(hosts, "h2", "h1") and not reaches(hosts, "h3", "h4")
    hosts.heal()
    assert reaches(hosts, "h2", "h1")
    assert client.status() is None


def test_a_process_that_was_stopped_still_gives_its_status(hosts):
    sleeper = hosts.start("h1", "sleeper", "sleep", "600")
    hosts.signal("h1", sleeper.pid, "STOP")
    assert "T (stopped)" in hosts.run("h1", "cat", f"/proc/{sleeper.pid}/status").stdout
    hosts.signal("h1", sleeper.pid, signal.SIGCONT)
    hosts.signal("h1", sleeper.pid, signal.SIGTERM)
    assert sleeper.wait(10) == 143


@pytest.mark.parametrize("backend", ["c10d", "etcd-v2"])
def test_torchrun_trains_across_three(sandbox, hosts, backend):
    endpoint = "h1:29400" if backend == "c10d" else hosts.start_etcd("h5")
    flags = ["--nnodes=3", "--rdzv-id=job", f"--rdzv-backend={backend}", f"--rdzv-endpoint={endpoint}"]
    script = sandbox.write("training.py", TRAINING)
    for launcher in [hosts.start(host, host, "torchrun", *flags, script) for host in ["h1", "h2", "h3"]]:
        assert launcher.wait(240) == 0, launcher.output()
        assert "mean 2.0 of 3" in launcher.output()
