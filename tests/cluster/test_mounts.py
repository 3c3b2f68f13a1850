"""Mounts that really hang, break and fill up, in the sandbox's own mount namespace."""

import json
import re
import sys

import pytest
from fuse_mounts import DEAF_DAEMON
from sandbox import wait_for


def check(sandbox, only="host.mounts", config="{}", before=()):
    path = sandbox.write("health.yaml", config)
    report = sandbox.json(*before, "backstay", "check", "--only", only, "--config", path, check=False)
    return {finding["component"]: finding for finding in report["checks"]}


def helpers(sandbox):
    return sandbox.sh("cat /proc/[0-9]*/comm", check=False).split().count("backstay-mounts")


def test_names_the_mount_that_hangs_and_answers_for_the_others(sandbox, fuse):
    good, bad = fuse("good"), fuse("bad")
    bad.signal("STOP")
    found = check(sandbox)
    assert (found[bad.path]["status"], found[bad.path]["glyph"]) == ("degraded", "fs.server_lost")
    assert found[good.path]["status"] == "healthy"
    expected = f"expect: {{mounts: [{bad.path}]}}\n"
    assert check(sandbox, config=expected)[bad.path]["status"] == "degraded"
    assert check(sandbox, config=expected + "limits: {host.mount_wait_s: 1}")[bad.path]["status"] == "failed"
    bad.signal("CONT")
    assert check(sandbox)[bad.path]["status"] == "healthy"


def test_a_dead_daemon_leaves_a_stale_mount(sandbox, fuse):
    mount = fuse("dead")
    mount.signal("KILL")
    wait_for(lambda: check(sandbox)[mount.path].get("glyph") == "fs.stale", "the stale mount", 20)


def test_helpers_that_cannot_be_killed_do_not_pile_up(sandbox, fuse):
    deaf, good = fuse("deaf", sys.executable, "-c", DEAF_DAEMON), fuse("fine")
    for _ in range(3):
        found = check(sandbox)
        assert (found[deaf.path]["status"], found[good.path]["status"]) == ("degraded", "healthy")
    assert "an earlier check still waits" in found[deaf.path]["detail"]
    assert helpers(sandbox) == 1
    deaf.close()
    wait_for(lambda: helpers(sandbox) == 0, "the helper's end")


def test_the_agent_reaps_a_helper_that_comes_free(sandbox, fuse):
    deaf = fuse("mute", sys.executable, "-c", DEAF_DAEMON)
    config = sandbox.write("agent.yaml", "limits: {host.mount_wait_s: 0.5}")
    pid_file = sandbox.root / "agent.pid"
    words = ["--only", "host.mounts", "--config", config, "--interval", "1s", "--listen", "127.0.0.1:0"]
    script = 'echo $$ >"$0"; exec backstay agent "$@"'
    agent = sandbox.start("agent", "sh", "-c", script, pid_file, *words, "--state", sandbox.folder("state"))
    log = sandbox.root / "log/agent"
    address = wait_for(lambda: re.search(r"listening on \S*?(127[\d.:]+)", log.read_text()), "the agent")[1]

    def details():
        page = sandbox.run("curl", "-sf", f"http://{address}/state", check=False).stdout
        return " ".join(finding["detail"] for finding in json.loads(page or "{}").get("checks", []))

    wait_for(lambda: "an earlier check still waits" in details(), "the hang", 60)
    assert helpers(sandbox) == 1
    deaf.close()
    wait_for(lambda: helpers(sandbox) == 0, "the helper's end", 20)
    sandbox.sh(f"kill {pid_file.read_text()}")
    assert agent.wait(20) == 0


def test_a_container_sees_the_mounts_of_process_1(sandbox, fuse):
    mount = fuse("hosts")
    mount.signal("STOP")
    apart = ("unshare", "--mount", "sh", "-ec", f'umount -lc {mount.path}; exec "$@"', "sh")
    assert check(sandbox, before=apart)[mount.path]["glyph"] == "fs.server_lost"


@pytest.mark.parametrize(
    ("options", "fill", "word"),
    [("size=1m", "head -c 1M /dev/zero >big", "MiB"), ("nr_inodes=4", "touch a b c", "inodes")],
)
def test_a_full_file_system(sandbox, options, fill, word):
    path = str(sandbox.folder(word))
    config = f"expect: {{mounts: [{path}]}}"
    sandbox.run("mount", "-t", "tmpfs", "-o", options, "none", path)
    assert check(sandbox, "host.disk_space", config)[path]["status"] == "healthy"
    sandbox.sh(fill, cwd=path)
    finding = check(sandbox, "host.disk_space", config)[path]
    assert (finding["status"], word in finding["detail"]) == ("degraded", True)
    sandbox.run("umount", path)
    assert check(sandbox, config=config)[path]["glyph"] == "fs.not_mounted"
