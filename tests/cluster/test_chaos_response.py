"""`backstay chaos` strikes a PyTorch job under real Slurm, and a real Prometheus judges the response.

One experiment passes with our agent, controller and launcher, and fails at the right link without each.
Starting PyTorch is most of the time, so the tests share a job for as long as it trains.
"""

import json
from contextlib import ExitStack

import pytest
from drill_site import NODES, PROMETHEUS, Site, Training
from sandbox import REPOSITORY, wait_for

# Without the recipe's comment, the controller requeues the job.
OUR_LAUNCHER = ["--comment=none", REPOSITORY / "deploy/slurm/train.sbatch", "--spares=0"]
TORCHRUN = """\
#!/bin/sh
first=$(scontrol show hostnames | head -1)
srun --kill-on-bad-exit sh -c 'exec python -m torch.distributed.run --node-rank=$SLURM_NODEID "$@"' \\
  sh --nnodes=2 --master-addr="$first" "$@"
"""
# What is to be met may take long on a busy machine. What is to be missed costs its whole deadline.
AMPLE, BRIEF = "150s", "15s"


@pytest.fixture(scope="module")
def site(all_hosts):
    return Site(all_hosts)


@pytest.fixture(scope="module")
def jobs():
    return []


@pytest.fixture
def job(site, jobs):
    if not jobs or jobs[-1].shown("JobState") != "RUNNING":
        site.reset()
        jobs.append(Training(site.hosts, *OUR_LAUNCHER))
    jobs[-1].wait_for_steps()
    return jobs[-1]


class Drill:
    """Experiments on the node of a job's second rank. Until it is told otherwise, nothing watches that."""

    def __init__(self, site, job, folder, stack):
        self.site, self.job, self.folder, self._stack = site, job, folder, stack
        self.node = job.node_of_rank_1()
        self.kernel_log = folder / self.node / "kern.log"
        self.kernel_log.parent.mkdir()
        self.kernel_log.touch()

    def start_controller(self):
        self.controller = self._stack.enter_context(self.site.controller(self.folder))

    def start_agent(self):
        self._stack.enter_context(self.site.agent(self.folder, self.controller, self.node))

    def run(self, fault, expect, placement="unchanged"):
        target = {"node": self.node, "via": "slurm", "workload": {"slurm_job": self.job.id, "rank": 1}}
        experiment = {
            "prometheus": {"url": PROMETHEUS, "scrape_interval": "1s"},
            "steady_state": {"promql": "rate(training_steps_total[4s])", "at_least": 1, "hold": "3s"},
            "fault": target | fault,
            "expect": expect,
            "safety": {"blast_radius": {"nodes": 1, "processes": 8, "gpus": 0}, "max_duration": "1m"},
            "placement": placement,
        }
        experiment["safety"] |= {"max_temperature": "none", "max_power": "none", "abort": []}
        (self.folder / "drill.yaml").write_text(json.dumps(experiment))
        words = ["backstay", "chaos", "run", self.folder / "drill.yaml", "--json"]
        done = self.site.sandbox.run(*words, check=False, timeout=600)
        print(done.stderr, self.job.said(), sep="\n")
        outcome = json.loads(done.stdout)
        assert done.returncode == {"passed": 0, "failed": 1}.get(outcome["verdict"]), outcome["reason"]
        assert outcome["hits"]["count"] > 0 and outcome["left_behind"] == []
        return outcome

    def lose_a_gpu(self, placement="unchanged", **deadlines):
        fault = {"kind": "workload.kernel-line", "xid": 79, "gpu": "0000:9a:00", "kill": True}
        own = {"node": self.node, "drill": self.folder.name}
        checks = {
            "detected": {"promql": f'backstay_node_status{{drill="{self.folder.name}"}} == 3'},
            "alerted": {"alert": "BackstayNodeFailed", "where": own},
            "scheduled": {"slurm_node": self.node, "state": "drain", "matches": "Xid 79"},
            "recovered": {},
        }
        expect = [{"link": link, "within": deadlines.get(link, AMPLE), **checks[link]} for link in checks]
        return self.run(fault | {"log": str(self.kernel_log), "duration": "1s"}, expect, placement)


@pytest.fixture
def drill_on(site, tmp_path):
    with ExitStack() as stack:
        yield lambda job: Drill(site, job, tmp_path, stack)


def links(outcome):
    return " ".join(f"{link['link']}:{link['state']}" for link in outcome["links"])


def test_a_partition_stalls_the_job_which_goes_on_once_it_is_undone(site, job, drill_on):
    drill = drill_on(job)
    peers = [node for node in NODES if node != drill.node]
    expect = [
        {"link": "detected", "within": AMPLE, "promql": "changes(backstay_run_steps_total[5s]) == 0"},
        {"link": "alerted", "within": AMPLE, "alert": "JobStalled"},
        {"link": "recovered", "within": AMPLE},
    ]
    fault = {"kind": "traffic.partition", "interface": "eth0", "peers": peers, "duration": "8s"}
    outcome = drill.run(fault, expect)
    assert (outcome["verdict"], outcome["impact"]["harm"]) == ("passed", "stopped"), links(outcome)
    assert site.hosts.run(drill.node, "nft", "list", "ruleset").stdout == ""


def test_the_job_outlives_a_kill_in_the_middle_of_a_checkpoint(job, drill_on):
    restarts = len(job.events("incident"))
    expect = [
        {"link": "detected", "within": AMPLE, "promql": f"backstay_run_restarts_total > {restarts}"},
        {"link": "recovered", "within": AMPLE},
    ]
    fault = {"kind": "checkpoint.kill", "folder": str(job.folder / "ckpt"), "min_size": "1KiB"}
    outcome = drill_on(job).run(fault | {"duration": "8s"}, expect)
    assert outcome["verdict"] == "passed", links(outcome)
    assert job.events("training")[-1]["step"] > 5, "it resumed from a checkpoint"


def test_the_launcher_knows_that_a_rank_was_killed_on_purpose(job, drill_on):
    seen = {"run_event": "incident", "log": str(job.event_log), "where": {"injected": True}}
    expect = [{"link": "detected", "within": AMPLE, **seen}, {"link": "recovered", "within": AMPLE}]
    outcome = drill_on(job).run({"kind": "workload.kill", "duration": "1s"}, expect)
    assert outcome["verdict"] == "passed", links(outcome)


def test_without_the_agent_nothing_is_detected(job, drill_on):
    drill = drill_on(job)
    drill.start_controller()
    outcome = drill.lose_a_gpu(detected=BRIEF, alerted=BRIEF, scheduled=BRIEF)
    assert outcome["failed_link"] == "detected"
    assert links(outcome) == "detected:missed alerted:missed scheduled:missed recovered:met"


def test_without_the_controller_the_node_is_not_drained(job, drill_on):
    drill = drill_on(job)
    drill.start_controller()
    drill.start_agent()
    drill.controller.stop()
    outcome = drill.lose_a_gpu(scheduled=BRIEF)
    assert outcome["failed_link"] == "scheduled"
    assert links(outcome) == "detected:met alerted:met scheduled:missed recovered:met"


def test_with_all_in_place_the_job_moves_and_the_fault_counts_as_injected(site, job, drill_on):
    drill = drill_on(job)
    drill.start_controller()
    drill.start_agent()
    # The nodes that Slurm would give to another job.
    next_job = ["sh", "-c", "sinfo -hN -o '%N %T' | awk '$2 !~ /^drain/ {print $1}'"]
    outcome = drill.lose_a_gpu({"avoids_node": True, "command": next_job, "within": AMPLE})
    assert outcome["verdict"] == "passed", links(outcome)
    assert drill.node not in job.events("attempt")[-1]["hosts"]
    assert job.events("training")[-1]["step"] > 5, "it resumed from a checkpoint"
    assert drill.controller.node(drill.node)["injected"]


def test_under_plain_torchrun_the_job_does_not_recover(site, drill_on):
    site.reset()
    job = Training(site.hosts, "--no-requeue", site.sandbox.write("torchrun.sbatch", TORCHRUN))
    job.wait_for_steps()
    drill = drill_on(job)
    drill.start_controller()
    drill.start_agent()
    outcome = drill.lose_a_gpu(recovered=BRIEF)
    assert outcome["failed_link"] == "recovered"
    assert links(outcome) == "detected:met alerted:met scheduled:met recovered:missed"
    wait_for(lambda: not site.sandbox.sh("squeue -h"), "the job to be gone for good")
