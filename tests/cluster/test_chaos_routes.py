"""A fault on another node ends whatever becomes of the runner, its connection or the holder."""

import json
import subprocess

import pytest
from sandbox import address_of, wait_for
from ssh_servers import ssh_config, start_sshd


@pytest.fixture(scope="module", autouse=True)
def server(sandbox):
    start_sshd(sandbox, "n1")
    sandbox.write("bin/ssh", f'#!/bin/sh\nexec /usr/bin/ssh -F {ssh_config(sandbox)} "$@"\n', 0o755)
    allow = sandbox.write("allow", "command\n")
    variables = f"BACKSTAY_CHAOS_STATE={sandbox.root}/state BACKSTAY_CHAOS_ALLOW={allow}"
    sandbox.write("tools/n1/backstay", f'#!/bin/sh\n{variables} exec {sandbox.bin}/backstay "$@"\n', 0o755)


@pytest.fixture
def start(sandbox):
    """The fault is the file `harm`, which holds the host's name and the holder's pid."""
    harm = sandbox.root / "harm"

    def run(duration):
        experiment = {
            "name": "remote",
            "steady_state": {"command": ["echo", "1"], "at_least": 1, "hold": "1s"},
            "fault": {
                **{"kind": "command", "node": "n1", "via": "ssh", "duration": duration},
                "apply": ["sh", "-c", f"echo $(hostname) $PPID >{harm}.new; mv {harm}.new {harm}"],
                "undo": ["rm", "-f", str(harm)],
                "hits": ["sh", "-c", f"cat {harm} 2>/dev/null | wc -l"],
            },
            "expect": [{"link": "detected", "within": "10s", "command": ["test", "-e", str(harm)]}],
            "safety": {
                "blast_radius": {"nodes": 1, "processes": 0, "gpus": 0},
                **{"max_duration": "20m", "max_temperature": "none", "max_power": "none", "abort": []},
                "lease": "3s",
            },
            "placement": "unchanged",
        }
        path = sandbox.write("remote.yaml", json.dumps(experiment))
        runner = sandbox.start_known("runner", "backstay", "chaos", "run", path)
        wait_for(lambda: harm.exists() or runner.poll() is not None, "the fault")
        assert harm.exists(), (sandbox.root / "log/runner").read_text()
        host, holder = harm.read_text().split()
        assert host == "n1"
        return runner, holder

    yield run
    assert is_clean(sandbox)


def is_clean(sandbox):
    return not (sandbox.root / "harm").exists() and not list((sandbox.root / "state/active").iterdir())


def test_an_experiment_passes_over_ssh(start):
    runner, _ = start("3s")
    assert runner.wait(60) == 0


@pytest.mark.parametrize("signal", ["KILL", "STOP", "TERM"])
def test_it_ends_with_the_runner(sandbox, start, signal):
    runner, _ = start("10m")
    sandbox.signal("runner", signal)
    wait_for(lambda: is_clean(sandbox), "the undo", 30)
    if signal == "STOP":
        sandbox.signal("runner", "KILL")
        runner.kill()  # nsenter stops itself when its child stops
    assert runner.wait(60) != 0


def test_it_ends_with_the_lease_when_the_connection_is_cut(sandbox, start):
    runner, _ = start("10m")
    rule = f"ip saddr {address_of('n1')} drop; ip daddr {address_of('n1')} drop"
    sandbox.run(
        "nft",
        "-f",
        "-",
        stdin=f"table inet cut {{ chain c {{ type filter hook output priority 0; {rule}; }}; }}",
    )
    try:
        wait_for(lambda: is_clean(sandbox), "the undo", 30)
        with pytest.raises(subprocess.TimeoutExpired):
            runner.wait(1)
    finally:
        sandbox.sh("nft delete table inet cut")
    assert runner.wait(120) == 2


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_the_guardian_ends_it_without_the_holder(sandbox, start, signal):
    runner, holder = start("10m")
    wait_for(lambda: "detected" in (sandbox.root / "log/runner").read_text(), "the watch")
    sandbox.sh(f"kill -s {signal} {holder}")
    wait_for(lambda: is_clean(sandbox), "the undo", 120)
    assert runner.wait(120) == 2
