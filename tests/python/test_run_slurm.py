"""Slurm's variables and answers, as written text. tests/cluster/test_run_requeue.py has the real thing."""

import dataclasses
import socket

import pytest
from backstay._run.slurm import Step, hosts_in, port_of, requeue, step_of

TASK = {
    "SLURM_JOB_ID": "77",
    "SLURM_STEP_ID": "2",
    "SLURM_RESTART_COUNT": "1",
    "SLURM_STEP_NODELIST": "gpu[008-010],login",
    "SLURM_STEP_TASKS_PER_NODE": "2(x3),1",
    "SLURM_NODEID": "3",
    "SLURM_LOCALID": "0",
}
RUNNING = "JobId=77 JobName=a\n JobState=RUNNING\n Requeue=1 BatchFlag=1\n Partition=p\n NumNodes=4\n"


@pytest.fixture(autouse=True)
def scontrol(tmp_path, monkeypatch):
    """Makes an scontrol that shows these texts, and writes what it is told to the file that is returned."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: ["an address"])

    def make(**shown):
        cases = "".join(f"{what}) echo '{text}';;\n" for what, text in shown.items())
        script = f"#!/bin/sh\ncase $2 in\n{cases}*) /bin/cat >{tmp_path}/told;;\nesac"
        (tmp_path / "scontrol").write_text(script)
        (tmp_path / "scontrol").chmod(0o755)
        return tmp_path / "told"

    return make


def test_a_task_knows_its_place_without_asking_slurm(scontrol):
    scontrol(node="NodeAddr=10.0.0.8")
    assert step_of(TASK) == Step("77", "2", 1, "gpu008", 4, 7, 3, 0, 1, False)
    assert step_of({**TASK, "SLURM_STEP_TASKS_PER_NODE": "8(x4)"}).is_even


@pytest.mark.parametrize(
    "change",
    [
        {"SLURM_STEP_ID": None},
        {"SLURM_STEP_ID": "4294967290"},
        {"SLURM_STEP_ID": "-6"},
        {"SLURM_STEP_NODELIST": ""},
        {"SLURM_NODEID": "4"},
        {"SLURMD_NODENAME": "gpu011"},
        {"SLURM_STEP_TASKS_PER_NODE": "many"},
    ],
)
def test_anything_else_is_no_step(change):
    assert step_of({name: value for name, value in {**TASK, **change}.items() if value is not None}) is None


def test_a_name_that_does_not_resolve_is_asked_about_if_there_is_an_scontrol(scontrol, monkeypatch):
    def fail(*_):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", fail)
    assert step_of(TASK).first_host == "gpu008"
    scontrol(node="NodeName=gpu008\n NodeAddr=10.0.0.8 NodeHostName=other")
    assert step_of(TASK).first_host == "10.0.0.8"


def test_host_lists_keep_their_order_and_their_zeros():
    assert (
        " ".join(hosts_in("b,r[1-2]n[09-10],a[7,9-10]-ib")) == "b r1n09 r1n10 r2n09 r2n10 a7-ib a9-ib a10-ib"
    )


def test_the_port_is_the_steps_own():
    step = step_of(TASK)
    assert port_of(step) == port_of(step_of({**TASK, "SLURM_NODEID": "0"}))
    changes = [{}, {"job": "78"}, {"step": "3"}, {"restarts": 2}]
    ports = {port_of(dataclasses.replace(step, **change)) for change in changes}
    assert len(ports) == 4 and all(1024 < port < 32768 for port in ports)


def test_newer_slurm_tells_how_few_nodes_will_do(scontrol):
    told = scontrol(job=RUNNING, partition="AllocNodes=ALL\n Nodes=n[1-4]")
    assert "needs 4 nodes" in requeue("77", ["n2"])
    assert not told.exists()
    scontrol(job=RUNNING + " ReqTRES=cpu=2,mem=1G,node=2,billing=2", partition="Nodes=n[1-4]")
    assert requeue("77", ["n2"]) is None
    assert told.read_text() == "requeue Incomplete 77\nupdate JobId=77 ExcNodeList=n2\n"


def test_without_scontrol_it_says_so():
    assert "cannot run scontrol" in requeue("77", ["n2"])
