"""`backstay probe` on a real Slurm, with a stand-in for the collectives. test_probe.py runs real ones."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from sandbox import wait_for
from slurm_fleet import Fleet


@pytest.fixture(scope="module")
def cluster(sandbox):
    return Fleet(sandbox)


@pytest.fixture
def fleet(cluster):
    cluster.reset()
    return cluster


def start_probe(fleet, *flags, env=None, python=None):
    words = ["backstay", "probe", "--json", "--python", python or fleet.worker, *flags]
    return subprocess.Popen(**fleet.sandbox.enter(words, env=env), stdout=subprocess.PIPE, text=True)


def start_slow_probe(fleet, *flags):
    fleet.slow.touch()
    probe = start_probe(fleet, "--hosts", "n[1-2]", *flags)
    wait_for(lambda: len(fleet.probes_started()) == 2, "the probe")
    return probe


def result_of(probe):
    return json.loads(probe.communicate(timeout=300)[0])


def send(probe, number):
    os.kill(int(Path(f"/proc/{probe.pid}/task/{probe.pid}/children").read_text()), number)


def test_it_takes_idle_nodes_whole_and_no_others(fleet):
    job = fleet.start("-wn1")
    fleet.drain("n3", "ticket 7")
    # As in a shell within someone's job.
    result = result_of(
        start_probe(fleet, env={"SLURM_JOB_ID": job, "SLURM_NTASKS": "9", "SLURM_LABELIO": "1"})
    )
    assert (result["status"], [node["name"] for node in result["nodes"]]) == ("healthy", ["n2", "n4"])
    started = fleet.probes_started()
    assert {row[0] for row in started} == {"n2", "n4"}
    assert {tuple(row[1:]) for row in started} == {("0/2", "gpus=0,1"), ("1/2", "gpus=0,1")}
    assert fleet.sandbox.sh("squeue -h -o %i").split() == [job]


def test_groups_run_side_by_side(fleet):
    fleet.slow.touch()
    probe = start_probe(fleet)
    wait_for(lambda: len(fleet.probes_started()) == 4, "both pairs")
    fleet.slow.unlink()
    assert result_of(probe)["status"] == "healthy"


def test_it_gives_way_to_a_job_that_needs_its_nodes_and_to_no_other(fleet):
    probe = start_slow_probe(fleet)
    fleet.start("--exclusive", "-wn4")
    fleet.queue("--exclusive", "-wn4")
    fleet.queue("--hold", "-wn1")
    with pytest.raises(subprocess.TimeoutExpired):
        probe.wait(5)
    fleet.start("-N3", "--exclude=n4")
    result = result_of(probe)
    assert (probe.returncode, result["status"]) == (2, "unknown")
    assert "gave way" in result["summary"]


def test_an_operators_cancel_blames_nobody(fleet):
    probe = start_slow_probe(fleet)
    job = fleet.sandbox.sh("squeue -h -o %i")
    fleet.sandbox.run("scancel", job.strip())
    wait_for(lambda: job not in fleet.sandbox.sh("squeue -h -o %i"), "the job to end")
    fleet.slow.unlink()
    result = result_of(probe)
    assert result["groups"][0]["end"] == "not-run"
    assert {node["status"] for node in result["nodes"]} <= {"healthy", "unknown"}


def test_a_failing_task_fails_its_group_and_a_missing_program_does_not(fleet):
    script = (
        "#!/bin/sh\n[ $SLURMD_NODENAME != n3 ] || exit 1\nscontrol show hostnames | grep -qx n3 && sleep 60\n"
    )
    failing = fleet.sandbox.write("failing", f"{script}exec {fleet.worker}\n", 0o755)
    groups = result_of(start_probe(fleet, python=failing))["groups"]
    assert {("n3" in group["nodes"], group["end"]) for group in groups} == {
        (True, "failed"),
        (False, "measured"),
    }
    probe = start_probe(fleet, python="/nowhere/python")
    probe.communicate(timeout=300)
    assert probe.returncode == 2


def test_a_hang_ends_at_the_time_limit(fleet):
    result = result_of(start_slow_probe(fleet, "--timeout", "3s"))
    assert "time limit" in result["groups"][0]["detail"]
    assert fleet.sandbox.sh("squeue -h") == ""


def test_an_interrupt_leaves_nothing_running(fleet):
    probe = start_slow_probe(fleet)
    send(probe, signal.SIGINT)
    probe.communicate(timeout=120)
    assert fleet.sandbox.sh("squeue -h -t pending,running") == ""


def test_a_kill_leaves_only_a_short_job_of_the_lowest_priority(fleet):
    probe = start_slow_probe(fleet, "--timeout", "1m")
    send(probe, signal.SIGKILL)
    probe.communicate(timeout=120)
    assert fleet.sandbox.sh("squeue -h -o '%l %y'") == "2:00 2147483645\n"
