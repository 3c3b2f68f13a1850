"""The kernel's log, a node's faults, a straggler's surroundings, and reports to a real controller."""

import contextlib
import json
import os
import re
import socket
import subprocess
import time

import pytest
from backstay._run.hardware import describe, faults, kernel_lines, report, surroundings

XID = "NVRM: Xid (PCI:0000:2a:00): 79, pid=1, name=python, GPU has fallen off the bus."
NOON = 1767268800  # 2026-01-01T12:00:00Z


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def dmesg(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def make(text, first=""):
        (tmp_path / "ring").write_text(text)
        script(tmp_path / "dmesg", f"{first}\ncat {tmp_path}/ring")

    return make


def test_the_log_starts_at_the_time_in_any_zone(dmesg):
    new = f"2026-01-01T14:00:00,000001+02:00 {XID}\n   and more\n"
    dmesg(f"2026-01-01T13:59:59,999999+02:00 old\n   its second line\n{new}")
    assert kernel_lines(NOON) == new


def test_a_storm_is_cut_to_its_last_whole_lines(dmesg):
    dmesg("".join(f"2026-01-01T12:00:01,000000+00:00 line {number}\n" for number in range(9000)))
    text = kernel_lines(NOON)
    assert 60000 < len(text) <= 65536 and text.startswith("2026-01-01T") and text.endswith("line 8999\n")


def test_a_log_that_may_not_be_read_is_empty(dmesg):
    dmesg(f"2026-01-01T12:00:01,000000+00:00 {XID}\n", first="exit 1")
    assert kernel_lines(0) == ""


def test_diagnose_reads_the_dates_that_a_plain_dmesg_is_given(dmesg, program):
    uptime = time.clock_gettime(time.CLOCK_BOOTTIME)
    dmesg(f"[    0.000000] old\n[{uptime:.6f}] {XID}\n", first="[ $# = 0 ] || exit 1")
    text = kernel_lines(time.time() - 5)
    told = subprocess.run([program, "diagnose", "-"], input=text, capture_output=True, text=True).stdout
    assert "old" not in text and f"gpu-off-bus: hardware, high confidence, {text[:19]}" in told


@pytest.fixture
def node(tmp_path, program):
    """Makes a backstay whose `check` judges four busy GPUs, with these changes to the second."""

    def make(*more, **changes):
        busy = {"sm_clock_mhz": 1980, "max_sm_clock_mhz": 1980, "temperature_c": 60, "clock_reasons": 0}
        busy |= {"power_w": 650.4, "power_limit_w": 700, "pcie_width": 16, "max_pcie_width": 16}
        busy |= {"pcie_generation": 5, "max_pcie_generation": 5, "nvlinks": 18}
        readings = [("gpu_source", "nvml", {"state": "ready", "count": 4}), *more]
        for index in range(4):
            values = busy | {"index": index, "uuid": f"GPU-abc{index}"} | (changes if index == 1 else {})
            readings += [("gpu", f"0000:{index}a:00", values), ("numa_gpu", f"0000:{index}a:00", {"node": 1})]
        moment = "2026-01-01T12:00:00Z"
        recording = {"schema": "backstay.readings/1", "host": "n1", "time": moment, "live": True}
        recording |= {"before": [], "config": {}, "only": [], "skip": [], "boot_id": "b", "uptime_s": 9000}
        recording["readings"] = [
            {"kind": kind, "id": name, "time": moment, "values": {key: str(values[key]) for key in values}}
            for kind, name, values in readings
        ]
        (tmp_path / "n1.json").write_text(json.dumps(recording))
        # A replay takes no deadline.
        rest = "$(echo \"$@\" | sed 's/--timeout=[^ ]*//')"
        return script(tmp_path / "backstay", f"exec {program} {rest} --replay {tmp_path}/n1.json")

    return make


def test_only_what_has_failed_is_a_fault(node):
    assert faults(node(pcie_width=8)) == []
    [found] = faults(node(lost=1))
    assert found.pop("detail")
    assert found == {
        "name": "gpu.lost",
        "component": "0000:1a:00",
        "glyph": "gpu.unreachable",
        "injected": False,
    }


def test_a_throttled_gpu_is_set_beside_its_neighbours(node):
    slow = node(sm_clock_mhz=1200, clock_reasons=0x44, temperature_c=88, pcie_width=8, nvlinks_down="3,7")
    found = surroundings(slow, os.getpid(), "abc1")
    assert {"gpu.slowdown", "gpu.pcie_width"} <= {finding["name"] for finding in found["findings"]}
    words = describe(json.loads(json.dumps(found)))
    assert words.startswith(
        "GPU 1 (0000:1a:00): 1200 of 1980 MHz (its neighbours 1980 MHz), throttled by power cap and hardware "
        "thermal, 88 C, 650 of 700 W, PCIe x8 of x16, PCIe generation 5 of 5, NVLinks down: 3,7. The process"
    )
    assert "its GPU is on node 1; gpu." in words
    assert surroundings(slow, os.getpid(), "GPU-abc2")["findings"] == []


def test_the_gpu_is_found_by_its_mig_instance_or_by_the_process(node):
    backstay = node(("gpu_process", "42@0000:3a:00", {"pid": 42, "gpu": "0000:3a:00"}), mig_uuids="1=MIG-def")
    assert surroundings(backstay, 43, "MIG-def")["gpu"]["index"] == 1
    assert surroundings(backstay, 42, None)["gpu"]["index"] == 3
    assert surroundings(backstay, 43, None)["gpu"] is None


@pytest.mark.parametrize("text", [None, "echo '[1'; exit 2"])
def test_without_a_working_check_there_is_still_the_placement(tmp_path, text):
    broken = script(tmp_path / "backstay", text) if text else "/no/such"
    files = {"proc/7/status": "Cpus_allowed_list:\t4-5,9", "sys/devices/system/node/online": "0-1"}
    files |= {f"sys/devices/system/node/node{n}/cpulist": cores for n, cores in enumerate(["0-3", "4-9"])}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert faults(broken) == []
    assert (
        describe(surroundings(broken, 7, None, tmp_path))
        == "The process may use cores 4-5,9, on NUMA node 1."
    )
    assert describe(surroundings(broken, 8, None, tmp_path)) == ""


class Fleet:
    """A real controller, and the real agent of a node n1 that has only an empty kernel log."""

    def __init__(self, program, folder, stack):
        self.program, self.folder, self.stack = program, folder, stack
        (folder / "root/sys/devices").mkdir(parents=True)
        (folder / "empty").touch()
        (folder / "config.yaml").write_text("scheduler: none\ntests: {bootstrap: false}")
        (folder / "kern.log").write_text("[    0.000000] Linux version 6.8.0-45-generic\n")

    def _start(self, name, *words):
        log = self.folder / f"{name}.log"
        words = [self.program, name, "--listen", "127.0.0.1:0", "--state", name, *words]
        process = subprocess.Popen(words, cwd=self.folder, stderr=self.stack.enter_context(log.open("w")))
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return until(lambda: re.search(r"listening on \S*?(127\.0\.0\.1:\d+)\D", log.read_text()))[1]

    def start_agent(self, *words):
        inputs = (
            "--only kernel --kernel-log kern.log --root root --driver-root root --config empty --dcgm off"
        )
        return self._start("agent", "--name", "n1", *inputs.split(), *words)

    def start(self, *words):
        self.controller = self._start("controller", "--config", "config.yaml", *words)
        self.agent = self.start_agent("--controller", self.controller)
        until(lambda: '"healthy"' in self.shown())

    def shown(self):
        words = [self.program, "node", "show", "n1", "--json", "--controller", self.controller]
        return subprocess.run(words, capture_output=True, text=True).stdout


def until(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@pytest.fixture
def nobody():
    """An address of ours at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def fleet(program, tmp_path, monkeypatch, nobody):
    monkeypatch.setenv("BACKSTAY_AGENT", nobody)
    for name in ("BACKSTAY_CONTROLLER", "BACKSTAY_TOKEN_FILE", "BACKSTAY_CA_FILE"):
        monkeypatch.delenv(name, raising=False)
    with contextlib.ExitStack() as stack:
        yield Fleet(program, tmp_path, stack)


def test_with_no_agent_and_no_controller_there_is_nothing_to_say(fleet, program):
    assert report(program, "n1", "77", "Xid 79", None) is None


def test_the_agent_passes_it_on_even_if_the_named_controller_is_away(fleet, program, monkeypatch, nobody):
    fleet.start("--enforce")
    monkeypatch.setenv("BACKSTAY_AGENT", fleet.agent)
    monkeypatch.setenv("BACKSTAY_CONTROLLER", fleet.controller)
    assert report(program, "n1", "77", "--rank 3 saw\nXid 79", None).startswith("The agent of n1 tells")
    until(lambda: "--rank 3 saw Xid 79" in fleet.shown())
    told = report(program, "n1", "", "Xid 79", nobody)
    assert "did not take the order to quarantine n1" in told and "The agent of n1 tells" in told


def test_an_agent_with_no_controller_says_so(fleet, program, monkeypatch):
    monkeypatch.setenv("BACKSTAY_AGENT", fleet.start_agent())
    assert "it has no controller to tell" in report(program, "n1", "77", "Xid 79", None)


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["--enforce"], "taken the order to retest n1"),
        ([], "recorded an order to quarantine n1, but it only"),
    ],
)
def test_without_the_agent_the_mildest_order_is_given(fleet, program, monkeypatch, flags, told):
    fleet.start(*flags)
    monkeypatch.setenv("BACKSTAY_CONTROLLER", fleet.controller)
    assert told in report(program, "n1", "77", "Xid 79", None)
    assert "job 77: Xid 79" in fleet.shown()
    assert "could not be told of n2" in report(program, "n2", "77", "Xid 79", None)


def test_a_named_controller_quarantines_and_no_later_report_undoes_that(fleet, program, monkeypatch):
    fleet.start("--enforce")
    assert "taken the order to quarantine n1" in report(program, "n1", "77", "Xid 79", fleet.controller)
    monkeypatch.setenv("BACKSTAY_CONTROLLER", fleet.controller)
    assert "already knows of n1" in report(program, "n1", "78", "Xid 79", None)
    assert json.loads(fleet.shown())["phase"] == "quarantined"
