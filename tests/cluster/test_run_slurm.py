"""`backstay run` with real training under real Slurm. It runs as root, who can read any Python."""

import re
import tempfile
import time
from pathlib import Path
from signal import SIGCONT

import pytest
from run_jobs import TRAINING, events_in, training_env
from sandbox import REPOSITORY, wait_for
from slurm_cluster import SLURM_CONF, Slurm

RECIPE = REPOSITORY / "deploy/slurm/train.sbatch"
# No accounting. A requeued job may start again after 6 s, and a silent node is soon found out.
CONF = re.sub(r"AccountingStorage.*\n", "", SLURM_CONF).replace("cred_expire=60", "cred_expire=5")
CONF = CONF.replace("KillWait=2", "KillWait=10").replace("ReturnToService=1", "ReturnToService=2")
CONF += "SlurmdTimeout=15\nMessageTimeout=5\n"
SRUN = "srun --no-kill --kill-on-bad-exit=0 --wait=0"
RUN = "backstay run --max-restarts=3 --events=events-$SLURM_JOB_ID.jsonl"
COLD = f"{RUN} --no-warm"

# The nodes share this machine, where the others would wait for a frozen keeper as for their own.
KILL_KEEPERS = (
    "for task in $tasks; do grep -qs backstay-keeper /proc/$task/cmdline && kill -9 $task || true; done"
)

# Runs faulty_training.py. First it shows its variables, and handles SIGUSR1.
SCRIPT = f"""\
import os, runpy, signal, sys
is_warm = "torch" in sys.modules
names = "SLURMD_NODENAME RANK LOCAL_RANK LOCAL_WORLD_SIZE GROUP_RANK WORLD_SIZE".split()
os.write(1, f"place {{' '.join(os.environ[name] for name in names)}} warm {{is_warm}}\\n".encode())
signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"warned\\n"))
runpy.run_path("{TRAINING}", run_name="__main__")
"""

# Leaves on SIGUSR1 as docs/checkpoints.md shows. The first rank is slow to tidy up.
PREEMPTIBLE = """\
import os, signal, time
import backstay, torch, torch.distributed as dist
dist.init_process_group("gloo")
state = {"weights": torch.zeros(4)}
try:
    with backstay.Checkpointer("ckpt", on_signal=signal.SIGUSR1) as ckpt:
        for step in range(1, 10**9):
            dist.barrier()
            time.sleep(0.05)
            ckpt.maybe_save(step, state)
            if step == 5:
                print("ready", flush=True)
except backstay.Preempted as left:
    time.sleep(3 * (dist.get_rank() == 0))
    os.write(1, f"saved {left.step}\\n".encode())
    raise
"""


class Batch:
    def __init__(self, slurm):
        self.slurm, self.sandbox = slurm, slurm.sandbox
        self.folder = Path(tempfile.mkdtemp(dir=self.sandbox.folder("jobs")))
        (self.folder / "train.py").write_text(SCRIPT)
        (self.folder / "preemptible.py").write_text(PREEMPTIBLE)

    def sbatch(self, *words):
        env = {**training_env(self.sandbox), "RANKS_PER_NODE": "1"}
        flags = ["--parsable", "-oout", "--open-mode=append"]
        self.id = self.sandbox.run("sbatch", *flags, *words, cwd=self.folder, env=env).stdout.strip()

    def recipe(self, nodes, line, *flags):
        # These nodes share one network, so only one of them could have the port for metrics.
        self.sbatch("--gres=none", f"-N{nodes}", *flags, RECIPE, "--metrics=", *line.split())

    def wrap(self, flags, line):
        self.sbatch("--no-kill", "--requeue", *flags.split(), "--wrap", line)

    def output(self):
        out = self.folder / "out"
        return out.read_text() if out.exists() else ""

    def events(self, kind):
        return events_in(self.folder / f"events-{self.id}.jsonl", kind)

    def wait(self, condition, what, seconds=150):
        try:
            return wait_for(condition, what, seconds)
        except AssertionError as error:
            lines = [line for line in self.output().splitlines() if not line.startswith("step ")]
            shown = self.sandbox.sh(f"scontrol show job {self.id}; sinfo -N")
            raise AssertionError("\n".join([str(error), *lines[-50:], shown])) from None

    def trains(self, count=1):
        """Waits until the attempt of that number, counted through requeues, has saved."""
        training = self.wait(lambda: self.events("training")[count - 1 :], f"attempt {count}")[0]
        since = len(self.output())
        self.wait(lambda: self.output()[since:].count("step ") >= 4, "steps")
        return training

    def shown(self, field):
        return re.search(rf"\b{field}=(\S*)", self.sandbox.sh(f"scontrol show job {self.id}"))[1]

    def end(self):
        self.wait(lambda: self.shown("JobState") not in ("PENDING", "RUNNING", "COMPLETING"), "the end")
        return self.shown("JobState")

    def finish(self):
        (self.folder / "done").touch()
        assert self.end() == "COMPLETED", self.output()[-3000:]

    def nodes(self):
        """Of its first run, spares last. Slurm need not choose the same for each test."""
        members = self.events("attempt")[0]["hosts"]  # a spare may have come only after that began
        allocated = self.sandbox.run("scontrol", "show", "hostnames", self.shown("NodeList")).stdout.split()
        return members + [node for node in allocated if node not in members]

    def culprits(self):
        return [(one["kind"], one["host"]) for one in self.events("incident")]

    def assert_undisturbed(self):
        assert (self.culprits(), len(self.events("attempt")), self.shown("Restarts")) == ([], 1, "0")
        assert "requeue" not in self.output()


def signal_node(sandbox, node, name):
    """Its slurmd, its slurmstepds, and all that they started: the batch script and srun too.

    A node dies all at once. So all stand still first, and children go before their parents: srun has a child
    that ends the step on every node if it outlives srun.
    """
    script = f"""
        tasks=$(grep -lzx SLURMD_NODENAME={node} /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3)
        steps=$(ss -Hxlp | grep -F /spool/{node}/ | grep -o 'pid=[0-9]*' | cut -d= -f2)
        all=$(printf '%s\\n' $(cat slurm/slurmd-{node}.pid) $steps $tasks | sort -rn)
        kill -s STOP $all || true
        kill -s {name} $all || true
        {KILL_KEEPERS}
    """
    sandbox.sh(script)


@pytest.fixture(scope="module")
def slurm(sandbox):
    return Slurm(sandbox, CONF)


@pytest.fixture
def job(slurm, sandbox):
    batch = Batch(slurm)
    batch.broken = []
    yield batch
    sandbox.sh("scancel -u root")
    for node in batch.broken:
        signal_node(sandbox, node, "KILL")
        sandbox.sh(f"rm -rf slurm/spool/{node}/*")
        slurm.daemons[node].send_signal(SIGCONT)  # nsenter stops when its child does
        slurm.daemons[node] = sandbox.start(f"slurmd-{node}", "slurmd", "-D", "-N", node)
    slurm.wait_until_idle()


def break_node(job, node, signal):
    job.broken.append(node)
    signal_node(job.sandbox, node, signal)


def test_a_spare_takes_the_place_of_a_killed_node_and_the_job_completes(job):
    job.recipe(3, "train.py --until done")
    job.trains()
    first, lost, spare = job.nodes()
    break_node(job, lost, "KILL")
    assert job.trains(2)["step"] >= 5
    assert [one["hosts"] for one in job.events("attempt")] == [[first, lost], [first, spare]]
    assert job.culprits() == [("lost", lost)] and f"lost {lost} (rank 1)" in job.output()
    assert f"place {spare} 1 0 1 1 2 warm True" in job.output()
    job.finish()
    assert job.shown("Restarts") == "0"


def test_a_task_for_each_gpu(job):
    line = "--no-warm train.py --until done ecc@12:1"
    job.recipe(3, line, "--ntasks-per-node=2")
    job.trains(2)
    places = re.findall(r"place (.*) warm", job.output())
    faulty, other, spare = job.nodes()
    second = [f"{other} 2 0 2 1 4", f"{other} 3 1 2 1 4"]
    assert sorted(places[:4]) == [f"{faulty} 0 0 2 0 4", f"{faulty} 1 1 2 0 4", *second]
    assert sorted(places[4:]) == [*second, f"{spare} 0 0 2 0 4", f"{spare} 1 1 2 0 4"]
    job.finish()


def test_torchruns_usual_line_shrinks_when_it_may(job):
    meeting = (
        "--nnodes 1:2 --nproc_per_node 1 --rdzv_id 7 --rdzv_backend c10d --rdzv_endpoint 127.0.1.1:29500"
    )
    job.wrap("-N2", f"{SRUN} {COLD} {meeting} train.py --until done")
    job.trains()
    # All the nodes have that address here, so either may have come to host the rendezvous.
    [other] = set(job.nodes()) - {job.events("attempt")[0]["leader"]}
    worker = re.search(rf"host {other} pid (\d+)", job.output())[1]
    job.sandbox.sh(f"kill -9 $(ps -o ppid= {worker})")
    assert job.trains(2)["step"] >= 5
    assert [one["world_size"] for one in job.events("attempt")] == [2, 1]
    assert job.culprits() == [("lost", other)] and job.shown("Restarts") == "0"


def assert_requeued_without(job, node):
    assert job.trains(2)["step"] >= 5
    assert job.shown("Restarts") == "1"
    # Without accounting, Slurm takes no exclusions for a job from which it has removed a node.
    log = (job.sandbox.root / "log/slurmctld").read_text()
    if f"Removing failed node {node} from JobId={job.id}\n" not in log:
        assert job.shown("ExcNodeList") == node
    assert node not in job.events("attempt")[-1]["hosts"]
    assert [host for _, host in job.culprits()] == [node]


def test_a_hardware_fault_with_no_spare_requeues(job):
    job.recipe(2, "--no-warm --spares=0 train.py --until done ecc@22:1")
    job.wait(lambda: job.events("attempt"), "the start")
    assert_requeued_without(job, job.nodes()[1])
    job.finish()


@pytest.mark.parametrize(("place", "signal"), [(1, "KILL"), (0, "KILL"), (0, "STOP")])
def test_a_lost_node_with_no_spare_requeues(job, place, signal):
    job.recipe(2, "--no-warm --spares=0 train.py --until done")
    job.trains()
    node = job.nodes()[place]
    break_node(job, node, signal)
    assert_requeued_without(job, node)
    if signal == "STOP":  # it comes back, and finds that it has lost all the others
        signal_node(job.sandbox, node, "CONT")
        time.sleep(12)
        assert (job.shown("Restarts"), job.shown("JobState")) == ("1", "RUNNING"), job.output()[-3000:]
    job.finish()


def test_a_spare_takes_the_place_of_a_node_that_is_set_down(job):
    job.recipe(3, "--no-warm train.py --until done")
    job.trains()
    first, down, spare = job.nodes()
    with job.slurm.set_down(down):
        assert job.trains(2)["step"] >= 5
        assert job.events("attempt")[-1]["hosts"] == [first, spare]
        job.finish()
    assert job.shown("Restarts") == "0"


def test_slurm_fails_a_job_whose_first_node_is_set_down_and_a_requeue_resumes_it(job):
    job.recipe(3, "--no-warm train.py --until done")
    job.trains()
    with job.slurm.set_down(job.nodes()[0]):
        assert job.end() == "FAILED"
        job.sandbox.run("scontrol", "requeue", job.id)
        assert job.trains(2)["step"] >= 5
        job.finish()


def test_a_survivor_requeues_if_the_first_node_dies_when_it_is_about_to(job):
    job.recipe(2, "--no-warm --spares=0 train.py --until done ecc@22:0")
    job.wait(lambda: job.events("attempt"), "the start")
    first = job.nodes()[0]
    job.wait(lambda: job.events("end"), "the decision")
    break_node(job, first, "KILL")
    assert_requeued_without(job, first)
    job.finish()


def test_a_spare_requeues_if_no_other_is_left(job):
    job.recipe(2, "--no-warm train.py --until done")
    job.trains()
    break_node(job, job.nodes()[0], "KILL")
    assert_requeued_without(job, job.nodes()[0])


def test_a_launcher_that_was_frozen_neither_holds_up_nor_requeues_a_job_that_has_succeeded(job):
    job.recipe(3, "--no-warm train.py --until done")
    job.trains()
    tasks = "$(grep -lzx SLURM_PROCID=1 /proc/[0-9]*/environ | cut -d/ -f3)"
    job.sandbox.sh(f"tasks={tasks}; kill -STOP $tasks; {KILL_KEEPERS}")
    job.trains(2)
    (job.folder / "done").touch()
    job.wait(lambda: job.events("end"), "the end")
    time.sleep(3)
    job.sandbox.sh(f"kill -CONT {tasks}")
    job.finish()
    assert (job.culprits(), job.shown("Restarts")) == ([("lost", job.nodes()[1])], "0")


def test_suspension_blames_nobody_and_nor_does_scancel(job):
    job.recipe(3, "--no-warm train.py --until done")
    job.trains()
    job.sandbox.sh(f"scontrol suspend {job.id}; sleep 22; scontrol resume {job.id}")
    job.trains()
    job.sandbox.sh(f"scancel {job.id}")
    assert job.end() == "CANCELLED"
    job.assert_undisturbed()


def test_the_time_limit_is_no_incident(job):
    job.recipe(3, "--no-warm train.py --until done", "--signal=CONT@1")
    job.trains()
    job.sandbox.sh(f"scontrol update job={job.id} EndTime=now+1")
    assert job.end() == "TIMEOUT"
    job.assert_undisturbed()


def test_a_warning_that_the_checkpointer_takes_saves_and_ends(job):
    job.recipe(3, "--no-warm preemptible.py")
    job.wait(lambda: "ready" in job.output(), "training")
    job.sandbox.sh(f"scancel --signal=USR1 {job.id}")
    job.end()
    steps = re.findall(r"saved (\d+)", job.output())
    assert len(steps) == 2 and len(set(steps)) == 1, job.output()
    assert [one["status"] for one in job.events("end")] == [138]
    job.assert_undisturbed()


def test_a_warning_that_the_script_goes_on_after_disturbs_nothing(job):
    job.recipe(2, "train.py --until done")
    job.trains()
    job.sandbox.sh(f"scancel --signal=USR1 {job.id}")
    job.wait(lambda: "warned" in job.output(), "the handler")
    job.trains()
    job.assert_undisturbed()
    job.sandbox.sh(f"kill -9 {re.search(r'pid ([0-9]+)', job.output())[1]}")
    job.trains(2)
    assert f"place {job.nodes()[0]} 0 0 1 0 1 warm True" in job.output()
    job.finish()


def test_one_node_without_srun_is_requeued_too(job):
    job.wrap("-N1", f"{COLD} train.py --steps 30 ecc@22:0")
    assert job.end() == "COMPLETED"
    assert (job.shown("Restarts"), job.shown("ExcNodeList")) == ("1", job.nodes()[0])
    assert job.events("training")[1]["step"] >= 15


def test_standalone_tasks_stay_independent(job):
    task = f"mkdir $SLURM_PROCID; cd $SLURM_PROCID; [ $SLURM_PROCID = 0 ] && fault=ecc@3:0; exec {COLD}"
    job.wrap("-N2", f"{SRUN} -n2 sh -c '{task} --standalone ../train.py --steps 200 $fault'")
    job.end()
    assert job.shown("Restarts") == "0" and "requeue" not in job.output()
    assert (
        len(re.findall(r"place n\d 0 0 1 0 1", job.output())) == 2
        and job.output().count("rank 0 weights") == 1
    )
