"""The x86-64 tarball, as a user without root meets it on systems older than the one that built it."""

import json
import shutil

import pytest
from packages import WORK, artefact, assert_right_answer, debian, glibc_of_rhel_8, main_job

SYSTEMS = {
    "glibc-2.28": glibc_of_rhel_8,
    "debian-11": lambda path: debian("bullseye", path),
    "debian-12": lambda path: debian("bookworm", path),
}
BACKSTAY = "/home/trainer/link"
EXPERIMENT = """
name: leave-a-file
steady_state: {command: [echo, "1"], at_least: 1, hold: 1s}
fault:
  kind: command
  node: localhost
  apply: [sh, -c, "env >/home/trainer/seen; touch /home/trainer/struck"]
  undo: [rm, -f, /home/trainer/struck]
  hits: [sh, -c, "ls /home/trainer/struck 2>/dev/null | wc -l"]
  duration: 1s
expect: [{link: recovered, within: 30s}]
safety:
  blast_radius: {nodes: 1, processes: 1, gpus: 0}
  max_duration: 1m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
"""


@pytest.fixture(scope="module", params=SYSTEMS)
def root(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tar")
    system = SYSTEMS[request.param](folder / "root")
    system.name = request.param
    shutil.copy(artefact("backstay-*-linux-x86_64.tar.gz"), system.path / "backstay.tar.gz")
    system.sh(
        'mkdir "my tools"; tar -xzf /backstay.tar.gz -C "my tools"; ln -s "my tools"/*/bin/backstay link'
    )
    yield system
    shutil.rmtree(folder)


def checks_of(done):
    return json.loads(done.stdout)["checks"]


def test_the_main_job(root):
    assert_right_answer(root.run(BACKSTAY, *main_job("/fleet")))


def test_it_takes_the_hosts_glibc_only_where_that_is_new_enough(root):
    loaded = root.run("sh", "-c", f"LD_DEBUG=libs {BACKSTAY} --version").stderr
    (libc,) = (line for line in loaded.splitlines() if "calling init" in line and line.endswith("/libc.so.6"))
    assert ("my tools" in libc) == (root.name != "debian-12")


def test_it_opens_the_hosts_driver(root):
    folder = "usr/lib64" if root.name == "glibc-2.28" else "usr/lib/x86_64-linux-gnu"
    shutil.copy(WORK / "portable/stand_ins/libnvidia-ml.so.1", root.path / folder)
    root.run("ldconfig", user=0)
    root.write("steer.txt", "gpu 3 lost 1\n")
    done = root.run(
        BACKSTAY, "check", "--only", "gpu", "--json", env={"BACKSTAY_STAND_IN": "/steer.txt"}, check=False
    )
    (root.path / folder / "libnvidia-ml.so.1").unlink()
    failed = {check["component"] for check in checks_of(done) if check["status"] == "failed"}
    sound = {check["component"] for check in checks_of(done) if check["status"] == "healthy"}
    assert len(failed) == 1 and len(sound - failed) >= 7, done.stdout


def test_it_starts_its_test_program(root):
    words = ["check", "--level", "bootstrap", "--only", "active", "--duration", "1s", "--json"]
    done = root.run(BACKSTAY, *words, check=False)
    assert any(check["status"] == "healthy" for check in checks_of(done)), done.stdout


def test_it_starts_itself_as_holder_and_guardian_and_their_children_inherit_no_library_path(root):
    root.write("experiment.yaml", EXPERIMENT)
    root.write("allow", "command\n")
    env = {"BACKSTAY_CHAOS_ALLOW": "/allow", "BACKSTAY_CHAOS_STATE": "/home/trainer/chaos"}
    root.run(BACKSTAY, "chaos", "run", "/experiment.yaml", env=env)
    seen = (root.path / "home/trainer/seen").read_text()
    assert "HOME=" in seen and "LD_" not in seen
    assert not (root.path / "home/trainer/struck").exists()


def test_run_tells_python_a_path_that_starts_the_program(root):
    # This Python's arguments are -c, the code, the usage and the program.
    root.write("opt/python", '#!/bin/sh\nexec "$4" --version\n')
    (root.path / "opt/python").chmod(0o755)
    assert root.sh(f"PATH=/opt {BACKSTAY} run train.py") == root.sh(f"{BACKSTAY} --version")


def test_it_resolves_names_and_trusts_the_authorities_where_red_hat_keeps_them(root):
    root.write("etc/hosts", "127.0.0.1 localhost head\n")
    root.sh(f"{BACKSTAY} controller init --trust trust --name head")
    script = f"""
        {BACKSTAY} controller --state state --trust trust --scheduler none 2>controller.log &
        export BACKSTAY_CONTROLLER=https://head:9478 BACKSTAY_TOKEN_FILE=trust/reader.token
        ask() {{ {BACKSTAY} node list --json; }}
        for try in $(seq 100); do ask 2>&1 | grep -i 'schema\\|certificate' && break; sleep 0.2; done"""
    assert "schema" not in root.sh(script)
    root.write("etc/pki/tls/certs/ca-bundle.crt", (root.path / "home/trainer/trust/ca.pem").read_text())
    assert "schema" in root.sh(script)


def test_a_launcher_copied_out_of_its_folder_says_what_to_do(root):
    done = root.run("sh", "-c", "cp link /tmp/backstay && /tmp/backstay --version", check=False)
    assert done.returncode == 2 and "keep the unpacked folder whole" in done.stderr
