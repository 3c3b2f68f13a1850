"""What the launcher learns from real Slurm, and its requeue from inside a job, as an ordinary user."""

import json
import re
import shutil

import pytest
from sandbox import REPOSITORY, wait_for
from slurm_cluster import SLURM_CONF, Slurm

# A requeued job may start again after 6 s.
CONF = SLURM_CONF.replace("cred_expire=60", "cred_expire=5")
CONF += """\
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=low Nodes=ALL PriorityTier=0 GraceTime=60
"""

STEP = """\
import dataclasses, json, os
from backstay._run.slurm import port_of, step_of
step = step_of(os.environ)
print(json.dumps(step and {**dataclasses.asdict(step), "port": port_of(step)}))
"""

# Requeues the job without this node, once the file "go" is there. With "stubborn" it outlives SIGTERM.
REQUEUE = """\
import os, signal, sys, time
from backstay._run.slurm import requeue
if "stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, lambda *_: open("go", "w").close())
open("started", "w").close()
while not os.path.exists("go"):
    time.sleep(0.02)
print(requeue(os.environ["SLURM_JOB_ID"], [os.environ["SLURMD_NODENAME"]]), flush=True)
"""


@pytest.fixture(scope="module")
def slurm(sandbox):
    shutil.copytree(REPOSITORY / "python/backstay", sandbox.folder("site") / "backstay")
    sandbox.env["PYTHONPATH"] = str(sandbox.root / "site")
    sandbox.write("site/step.py", STEP)
    sandbox.write("site/requeue.py", REQUEUE)
    return Slurm(sandbox, CONF)


class Trainer:
    def __init__(self, sandbox, folder):
        self.sandbox, self.folder = sandbox, folder

    def sh(self, script):
        return self.sandbox.sh(script, user="trainer", cwd=self.folder)

    def submit(self, options, script):
        return self.sh(f"sbatch --parsable -o out --open-mode=append {options} --wrap '{script}'").strip()

    def shown(self, job, field):
        return re.search(rf"\b{field}=(\S*)", self.sh(f"scontrol show job {job}"))[1]

    def said(self, pattern):
        out = self.folder / "out"
        return wait_for(lambda: out.exists() and re.search(pattern, out.read_text()), pattern, 60)


@pytest.fixture
def trainer(slurm, sandbox, request):
    yield Trainer(sandbox, sandbox.folder("jobs/" + re.sub(r"\W", "_", request.node.name), "trainer"))
    sandbox.sh("scancel -u trainer")
    slurm.wait_until_idle()


def test_each_task_knows_its_place(trainer):
    lines = trainer.sh("srun -w 'n[2-4]' -N 3 -n 4 -m cyclic python3 -m step").splitlines()
    steps = [json.loads(line) for line in lines]
    places = sorted((step["node_index"], step["local_id"], step["tasks_here"]) for step in steps)
    assert places == [(0, 0, 2), (0, 1, 2), (1, 0, 1), (2, 0, 1)]
    shared = {(s["first_host"], s["nodes"], s["tasks"], s["is_even"], s["port"]) for s in steps}
    assert shared == {("n2", 3, 4, False, steps[0]["port"])}


def test_a_batch_script_and_a_shell_of_salloc_are_no_step(trainer):
    assert trainer.sh("salloc -N 2 python3 -m step") == "null\n"
    trainer.submit("-N 2", "python3 -m step")
    trainer.said("null")


def test_nor_is_a_batch_script_that_a_task_submitted(trainer):
    trainer.sh("srun -w n1 sbatch -w n1 -o out --wrap 'python3 -m step'")
    assert trainer.said(r"\S+")[0] == "null"


def test_a_node_whose_name_does_not_resolve_is_reached_by_its_address(trainer, sandbox):
    hosts = sandbox.root / "etc/hosts"
    known = hosts.read_text()
    hosts.write_text(known.replace(" n3 ", " "))
    try:
        assert json.loads(trainer.sh("srun -w n3 python3 -m step"))["first_host"] == "127.0.0.1"
    finally:
        hosts.write_text(known)


def test_a_job_comes_back_without_the_node_and_keeps_its_exclusions(trainer):
    script = '[ -e go ] && exec echo "back on $SLURM_JOB_NODELIST"; '
    script += "touch go; srun -N1 python3 -m requeue; sleep 60"
    job = trainer.submit("-N 2 -x n1 -J 'a Requeue=0'", script)
    assert trainer.said(r"back on (\S+)")[1] == "n[3-4]"
    assert trainer.shown(job, "ExcNodeList") in ("n1,n2", "n[1-2]")


def test_only_the_one_task_of_an_array_is_requeued(trainer):
    # The last task has the id of the whole array.
    job = trainer.submit("-a 0-1", "[ $SLURM_ARRAY_TASK_ID = 0 ] || srun python3 -m requeue; sleep 60")
    wait_for((trainer.folder / "started").exists, "the job")
    assert trainer.shown(f"{job}_1", "JobId") == job
    node = trainer.shown(f"{job}_1", "NodeList")
    (trainer.folder / "go").touch()
    wait_for(lambda: trainer.shown(f"{job}_1", "ExcNodeList") == node, "the exclusion", 30)
    assert [trainer.shown(f"{job}_{task}", "Restarts") for task in (0, 1)] == ["0", "1"]
    assert trainer.shown(f"{job}_0", "ExcNodeList") == "(null)"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--no-requeue", "submit it with --requeue"),
        ("-N 3 -x n4", "needs 3 nodes, and partition train would have 2"),
        ("-w n2", "asks for n2 by name"),
    ],
)
def test_a_job_that_could_not_start_again_is_left_running(trainer, options, reason):
    job = trainer.submit(options, "touch go; srun -N1 python3 -m requeue; sleep 60")
    trainer.said(reason)
    assert trainer.shown(job, "JobState") == "RUNNING"


def test_a_job_of_srun_alone_is_not_requeued(trainer):
    assert "is not a batch job" in trainer.sh("touch go; srun python3 -m requeue")


def test_a_cancelled_job_is_not_brought_back(trainer):
    job = trainer.submit("", "exec python3 -m requeue stubborn")
    wait_for((trainer.folder / "started").exists, "the job")
    trainer.sh(f"scancel {job}")
    trainer.said("is no longer running")
    assert trainer.shown(job, "Restarts") == "0"


def test_nor_is_one_that_is_cancelled_at_the_last_moment(trainer, sandbox):
    late = '#!/bin/sh\n[ $# = 0 ] && scancel $SLURM_JOB_ID\nexec /usr/bin/scontrol "$@"\n'
    folder = sandbox.write("late/scontrol", late, 0o755).parent
    job = trainer.submit("", f"touch go; PATH={folder}:$PATH exec python3 -m requeue stubborn")
    trainer.said("Slurm did not requeue")
    wait_for(lambda: trainer.shown(job, "JobState") == "CANCELLED", "its end", 30)
    assert trainer.shown(job, "Restarts") == "0"


def test_nor_is_one_in_the_grace_time_of_its_pre_emption(trainer):
    job = trainer.submit("-p low -N 2 --exclusive", "exec python3 -m requeue stubborn")
    wait_for((trainer.folder / "started").exists, "the job")
    trainer.submit("-N 4 --exclusive", "true")
    wait_for(lambda: trainer.shown(job, "PreemptTime") != "None", "its pre-emption", 30)
    (trainer.folder / "go").touch()
    trainer.said("is being pre-empted")


def test_a_node_that_the_job_has_lost_still_counts_as_needed(trainer, slurm):
    job = trainer.submit("-N 4 --no-kill", "exec python3 -m requeue")
    wait_for((trainer.folder / "started").exists, "the job")
    with slurm.set_down("n4"):
        assert trainer.shown(job, "NodeList") == "n[1-3]"
        (trainer.folder / "go").touch()
        trainer.said("needs 4 nodes")


def test_a_job_that_has_lost_one_node_still_excludes_another(trainer, slurm):
    job = trainer.submit("-N 2 --no-kill", "[ -e go ] && exec sleep 60; exec python3 -m requeue stubborn")
    wait_for((trainer.folder / "started").exists, "the job")
    faulty, lost = trainer.sh(f"scontrol show hostnames '{trainer.shown(job, 'NodeList')}'").split()
    with slurm.set_down(lost):
        assert trainer.shown(job, "NodeList") == faulty
        (trainer.folder / "go").touch()
        wait_for(lambda: trainer.shown(job, "ExcNodeList") == faulty, "the exclusion", 30)
        assert trainer.shown(job, "Restarts") == "1"
