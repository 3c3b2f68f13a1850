"""collect against real sshd: n1 and n2 let us in, n3 has another key, and n4 never speaks."""

import os
import subprocess

import pytest
from sandbox import address_of, wait_for
from ssh_servers import ssh_config, start_sshd
from stand_ins import XID_79, files_in, make_tools, reached


@pytest.fixture(scope="module", autouse=True)
def servers(sandbox):
    start_sshd(sandbox, "n1")
    start_sshd(sandbox, "n2")
    start_sshd(sandbox, "n3", key="other")
    mute = f"import socket, time; s = socket.create_server(('{address_of('n4')}', 22)); time.sleep(3600)"
    sandbox.start("mute", "python3", "-c", mute)
    sandbox.wait_for_port(22, count=4)


@pytest.fixture
def collect(sandbox, tmp_path):
    make_tools(sandbox, "n1")
    make_tools(sandbox, "n2", XID_79)

    def run(hosts, *words, out="bundle", **options):
        command = ["backstay", "collect", "--hosts", hosts, "--ssh-config", ssh_config(sandbox)]
        return sandbox.json(*command, "--out", tmp_path / out, *words, **options)

    return run


@pytest.mark.parametrize("out", ["bundle", "bundle.tar.gz", "bundle.tar.zst"])
def test_a_bundle_shows_the_fault_and_the_host_that_is_down(sandbox, collect, tmp_path, out):
    collection = collect("n[1-4]", "--timeout", "12s", out=out)
    assert reached(collection, "ssh") == {"n1": "ok", "n2": "ok", "n3": "refused", "n4": "unreachable"}
    assert (tmp_path / out).stat().st_mode & 0o077 == 0

    diagnosis = sandbox.json("backstay", "diagnose", tmp_path / out)
    found = {(i["host"], i["category"], i["hardware"]) for i in diagnosis["incidents"]}
    assert found == {("n2", "gpu-off-bus", True), ("n4", "unknown", None)}
    assert any("ssh was refused by n3" in warning for warning in diagnosis["warnings"])


def test_each_host_gets_one_connection(sandbox, collect):
    logins = lambda: (sandbox.root / "log/sshd-n1").read_text().count("Accepted publickey")  # noqa: E731
    before = logins()
    collect("root@n1")
    assert logins() == before + 1


def test_a_hung_probe_is_killed_and_the_rest_go_on(sandbox, collect, tmp_path):
    make_tools(
        sandbox, "n1", nvidia_smi="echo partial; exec sleep 987", ipmitool="echo 'Firmware Revision : 7.1'"
    )
    collect("n1", "--timeout", "15s")
    note = (tmp_path / "bundle/n1/collection.txt").read_text()
    assert "probe nvidia-smi timeout after 5s" in note and "fact bmc_firmware 7.1" in note
    assert (tmp_path / "bundle/n1/nvidia-smi.txt").read_text() == "partial\n"
    wait_for(lambda: "sleep 987" not in sandbox.sh("ps -eo args"), "the hung probe to end", 20)


def test_a_wrong_clock_is_measured_and_corrected(sandbox, collect, tmp_path):
    make_tools(sandbox, "n2", XID_79, date='exec /bin/date -d "+7 minutes" "$@"')
    try:
        collect("n[1-2]")
    finally:
        (sandbox.root / "tools/n2/date").unlink()
    [adjustment] = sandbox.json("backstay", "diagnose", tmp_path / "bundle")["clock_adjustments"]
    assert adjustment["host"] == "n2" and adjustment["added_s"] == pytest.approx(-420, abs=2)


def test_the_real_tools_of_this_machine_give_a_bundle_that_reads(sandbox, collect, tmp_path):
    for tool in ["dmesg", "journalctl", "lspci"]:
        (sandbox.root / "tools/n1" / tool).unlink()
    collect("n1")
    assert "dmesg.txt" in files_in(tmp_path / "bundle/n1")
    assert (
        f"fact kernel {subprocess.getoutput('uname -r')}"
        in (tmp_path / "bundle/n1/collection.txt").read_text()
    )
    assert sandbox.json("backstay", "diagnose", tmp_path / "bundle")["hosts"] == 1


def test_with_no_answer_at_all_no_host_is_blamed(sandbox, collect, tmp_path):
    collection = collect("127.0.1.[10-19]", check=False)
    assert set(reached(collection, "ssh").values()) == {"untested"}
    diagnosis = sandbox.json("backstay", "diagnose", tmp_path / "bundle")
    assert diagnosis["incidents"] == [] and "on this machine's side" in diagnosis["warnings"][0]


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_a_real_journal_gets_the_name_that_its_host_was_asked_by(sandbox, collect, tmp_path, shell):
    journald = "/lib/systemd/systemd-journald"
    if not os.path.exists(journald):
        pytest.skip("systemd is not installed")
    if not sandbox.sh("ls /run/systemd/journal || true"):
        # It must not reach this machine's kernel log or journal.
        sandbox.sh(
            "mount --bind /dev/null /dev/kmsg; mount -t tmpfs none /var/log; mkdir -p /run/systemd/journal"
        )
        sandbox.run("mount", "--bind", sandbox.write("machine-id", "1" * 32 + "\n"), "/etc/machine-id")
        sandbox.start("journald", journald)
        wait_for(lambda: sandbox.sh("ss -xa | grep journal/stdout || true"), "journald")
        sandbox.run("systemd-cat", "-t", "kernel", "echo", XID_79)
        wait_for(lambda: XID_79 in sandbox.sh("journalctl"), "the entry")
    make_tools(sandbox, "n1", sh=f'exec /bin/{shell} "$@"')
    (sandbox.root / "tools/n1/journalctl").unlink()
    collect(address_of("n1"))
    diagnosis = sandbox.json("backstay", "diagnose", tmp_path / "bundle")
    assert [(i["host"], i["category"]) for i in diagnosis["incidents"]] == [(address_of("n1"), "gpu-off-bus")]
    assert diagnosis["hosts"] == 1
