"""Replication and failover with the real rclone, against a real sshd and a real S3 server."""

import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from s3_server import S3Server
from sandbox import REPOSITORY, wait_for
from ssh_servers import ssh_config, start_sshd

PYTHON = REPOSITORY / ".venv/bin/python"
TRAINER = Path(__file__).with_name("replicated_training.py")
RULES = REPOSITORY / "deploy/prometheus/replica_alerts.yaml"
STEP = "gen-000001/step-000000100"
SIZE = 24 << 20


@pytest.fixture(scope="module", autouse=True)
def hosts(sandbox):
    sandbox.env["RCLONE_CONFIG"] = str(sandbox.write("rclone.conf", ""))
    start_sshd(sandbox, "n1")
    start_sshd(sandbox, "n2")


@pytest.fixture(scope="module")
def s3(sandbox, hosts):
    return S3Server(sandbox)


@pytest.fixture(scope="module")
def samples(sandbox):
    sandbox.run(PYTHON, TRAINER, sandbox.root / "samples")
    return sandbox.root / "samples"


@pytest.fixture
def work(sandbox, request):
    return sandbox.folder(re.sub(r"\W", "", request.node.name)[-40:])


@pytest.fixture(params=["ssh", "s3"])
def far(request, work):
    if request.param == "ssh":
        return f"root@n1:{work}/far"
    request.getfixturevalue("s3")
    return f"s3:runs/{work.name}"


def command(sandbox, verb, *words):
    return ["backstay", "checkpoint", verb, *words, "--ssh-config", ssh_config(sandbox)]


def replicate(sandbox, *words, **options):
    return sandbox.json(*command(sandbox, "replicate", *words, "--once", "--settle=0s"), **options)


def fail_over(sandbox, *words, **options):
    return sandbox.json(*command(sandbox, "failover", *words), **options)


def direct(far):
    return far.removeprefix("root@n1:")


def files_in(sandbox, far):
    listed = sandbox.run("rclone", "lsf", "-R", "--files-only", direct(far), check=False).stdout
    return {name for name in listed.split() if not name.startswith(".backstay/")}


def follow(sandbox, name, *words):
    words = command(sandbox, "replicate", *words, "--interval=500ms", "--listen=127.0.0.1:9479")
    follower = sandbox.start_known(name, *words)
    sandbox.wait_for_port(9479)
    return follower


def page(sandbox):
    return sandbox.sh("curl -sS 127.0.0.1:9479/metrics")


def metric(sandbox, name):
    found = re.search(rf"^backstay_replica_{name}{{.*}} (\S+)$", page(sandbox), re.M)
    return float(found[1]) if found else None


def stop(sandbox, name, follower, how="TERM"):
    sandbox.signal(name, how)
    return follower.wait(60)


def test_the_rules_pass_their_own_tests(sandbox):
    sandbox.run("promtool", "test", "rules", RULES.with_name("replica_alerts_test.yaml"))


def test_systemd_accepts_the_unit(sandbox):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not on PATH")
    text = (REPOSITORY / "deploy/systemd/backstay-replicate@.service").read_text()
    unit = sandbox.write("backstay-replicate@run7.service", text.replace("/usr/local/bin", str(sandbox.bin)))
    assert "backstay" not in sandbox.run("systemd-analyze", "verify", unit).stderr


def test_an_s3_server_that_is_killed_in_mid_upload_gets_a_whole_copy_later(sandbox, s3, samples, work):
    far = "s3:runs/killed"
    follower = follow(sandbox, "killed", samples / "large", far, "--bwlimit=6M")
    wait_for(lambda: metric(sandbox, "sent_bytes_total") > SIZE / 3, "a third of the upload")
    s3.kill()
    wait_for(
        lambda: metric(sandbox, "failures_total") > 0 and metric(sandbox, "up") == 0, "the outage to show"
    )
    assert metric(sandbox, "lag_seconds") > 0 and metric(sandbox, "copies_total") == 0
    sandbox.signal("killed", "STOP")
    s3.start()
    assert f"{STEP}/manifest.json" not in files_in(sandbox, far)
    assert fail_over(sandbox, far, work / "standby", check=False)["outcome"] == "no-sound-copy"
    sandbox.signal("killed", "CONT")
    follower.send_signal(signal.SIGCONT)  # nsenter stops with its child
    wait_for(lambda: metric(sandbox, "lag_seconds") == 0, "the copy", seconds=300)

    served = page(sandbox)
    sandbox.run("promtool", "check", "metrics", stdin=served)
    names = set(re.findall(r"^backstay_replica_\w+", served, re.M))
    assert names == set(re.findall(r"backstay_replica_\w+", (REPOSITORY / "docs/replication.md").read_text()))
    assert names >= set(re.findall(r"backstay_replica_\w+", RULES.read_text()))

    # The standby waits out an outage in mid-fetch, and the fence reaches the primary.
    words = command(sandbox, "failover", far, work / "standby", "--bwlimit=8M")
    failover = sandbox.start("failover", *words)
    wait_for(lambda: list(work.glob("standby/.backstay/incoming/*/*/rank*")), "the fetch to begin")
    s3.kill()
    wait_for(lambda: "trying again" in (sandbox.root / "log/failover").read_text(), "the fetch to fail")
    s3.start()
    assert (failover.wait(300), follower.wait(300)) == (0, 1)
    part = f"{STEP}/rank-00000.part"
    assert (work / "standby" / part).read_bytes() == (samples / "large" / part).read_bytes()
    (samples / "large/fenced").unlink()


def test_a_far_end_that_falls_silent_is_given_up(sandbox, samples, work):
    listener = "import socket, time; s = socket.create_server(('127.0.0.1', 2222)); time.sleep(600)"
    sandbox.start("silent", "python3", "-c", listener)
    sandbox.wait_for_port(2222)
    far = ":sftp,host=127.0.0.1,port=2222,key_file=ssh/user:run"
    words = command(sandbox, "replicate", samples / "large", far, "--once", "--timeout=1s", "--give-up=2s")
    done = sandbox.run(*words, check=False, timeout=60)
    assert done.returncode == 2 and "trying again" in done.stderr


def test_a_host_whose_key_is_unknown_gets_nothing(sandbox, samples, work):
    known = sandbox.write("ssh/wrong", "* " + (ssh_config(sandbox).parent / "other.pub").read_text())
    config = sandbox.write("ssh/wary", f"UserKnownHostsFile {known}\n" + ssh_config(sandbox).read_text())
    words = [
        "replicate",
        samples / "large",
        f"n1:{work}/far",
        "--once",
        "--give-up=1ms",
        "--ssh-config",
        config,
    ]
    assert "key mismatch" in sandbox.run("backstay", "checkpoint", *words, check=False).stderr
    assert not (work / "far").exists()


def test_after_a_kill_only_what_is_missing_or_wrong_is_sent(sandbox, samples, work, far):
    step = sandbox.folder(work / "ckpt/step-1")
    shutil.copy(samples / "file1.pt", step / "optimizer.pt")
    shutil.copy(samples / "file2.pt", step / "model.pt")
    (step / "notes").write_bytes(os.urandom(4 << 20))
    follower = follow(sandbox, "resumed", work / "ckpt", far, "--settle=0s", "--bwlimit=1M")

    def arrived():
        listed = json.loads(
            sandbox.run("rclone", "lsjson", "-R", direct(far), check=False).stdout.rstrip("]\n") + "]"
        )
        size = (step / "model.pt").stat().st_size
        return {file["Name"]: file["Path"] for file in listed if file["Size"] == size}

    wait_for(lambda: len(arrived()) == 2, "two of the three files")
    stop(sandbox, "resumed", follower, "KILL")
    wait_for(
        lambda: sandbox.run("pgrep", "rclone", check=False).returncode, "rclone to end with its parent", 10
    )
    assert files_in(sandbox, far) == set()
    # It has the right size, and on S3 an MD5 in its metadata that says nothing of the original.
    sandbox.run("rclone", "copyto", "-I", step / "optimizer.pt", f"{direct(far)}/{arrived()['model.pt']}")

    [copied] = replicate(sandbox, work / "ckpt", far)["copied"]
    assert copied["sent_bytes"] == copied["bytes"] - (step / "optimizer.pt").stat().st_size
    sandbox.run("rclone", "check", "--download", step, f"{direct(far)}/step-1")


def test_stock_checkpoints_are_followed_when_overwritten_and_failed_over(sandbox, samples, work, far):
    source = sandbox.folder(work / "ckpt")
    for step in 1, 2:
        shutil.copy(samples / f"file{step}.pt", source / "last.pt")
        time.sleep(0.05)
        shutil.copytree(
            samples / f"dcp{step}", source / "latest", copy_function=shutil.copy, dirs_exist_ok=True
        )
        assert [copy["name"] for copy in replicate(sandbox, source, far)["copied"]] == ["latest", "last.pt"]
        sandbox.run("rclone", "check", "--download", "--exclude=/.backstay/**", source, direct(far))

    damaged = bytearray((samples / "file1.pt").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    (source / "last.pt").write_bytes(damaged)
    assert [one["name"] for one in replicate(sandbox, source, far, check=False)["damaged"]] == ["last.pt"]

    sandbox.run("rclone", "copyto", "-I", samples / "dcp1/__0_0.distcp", f"{direct(far)}/latest/__0_0.distcp")
    report = fail_over(sandbox, far, work / "standby")
    assert "latest/__0_0.distcp" in report["damaged"][0]
    assert Path(report["path"]).read_bytes() == (samples / "file2.pt").read_bytes()
    assert replicate(sandbox, source, far, check=False)["fenced"]

    shutil.copy(samples / "file1.pt", work / "standby/step-9.pt")
    replicate(sandbox, work / "standby", far, "--keep=1")
    assert files_in(sandbox, far) == {"step-9.pt"}


def test_training_is_replicated_failed_over_and_resumed_bit_for_bit(sandbox, samples, work, far):
    def train(folder, last, **options):
        return sandbox.run(PYTHON, TRAINER, work / folder, last, **options)

    uninterrupted = (samples / "uninterrupted").read_text()
    shutil.copytree(samples / "primary", work / "primary")
    replicate(sandbox, work / "primary", far, "--keep=2")

    # n2 is sick, and n3 never comes up.
    sick = {"status": "failed", "checks": [{"name": "gpu.count", "status": "failed", "detail": "7 of 8"}]}
    sandbox.write("tools/n1/backstay", f"#!/bin/sh\ntest -e {work}/on\n", 0o755)
    sandbox.write("tools/n2/backstay", f"#!/bin/sh\necho '{json.dumps(sick)}'; exit 1\n", 0o755)
    resume = f"echo $BACKSTAY_NODES; {PYTHON} {TRAINER} $BACKSTAY_FOLDER 30"
    nodes = ["--hosts=n[1-3]", "--min-nodes=1", "--grace=5s", f"--power-on=touch {work}/on"]
    report = fail_over(sandbox, far, work / "standby", *nodes, "--resume", resume, "--watch=5m")
    assert [node["state"] for node in report["nodes"]] == ["good", "bad", "silent"]
    assert report["nodes"][1]["detail"] == "gpu.count failed: 7 of 8"
    output = Path(report["resume"]["log"]).read_text().splitlines()
    assert (output[0], output[-1]) == ("n1", f"15 {uninterrupted}")

    assert "standby" in replicate(sandbox, work / "primary", far, check=False)["fenced"]
    assert replicate(sandbox, work / "standby", far, "--keep=1")["newest_copy"]["step"] == 30
    steps = {name.rsplit("/", 1)[0] for name in files_in(sandbox, far) if "step-" in name}
    assert steps == {"gen-1000001/step-000000030"}
    if far != direct(far):
        assert train("far", 30).stdout.split() == ["30", uninterrupted]
    else:
        assert "another site has taken over" in train("primary", 20, check=False).stderr
