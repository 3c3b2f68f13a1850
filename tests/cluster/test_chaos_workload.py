"""Workload faults on a real launcher, a real Slurm, a real API server and a real kernel's log."""

import json
import re

import pytest
from chaos_trials import Trial
from guest import booted_guest
from run_jobs import TRAINING, events_in, training_env
from sandbox import wait_for


@pytest.fixture
def trial(sandbox):
    one = Trial(sandbox)
    yield one
    one.close()


def test_a_rank_of_backstay_run_is_found_again_after_a_warm_restart(trial):
    flags = "--standalone --nproc-per-node 2 --max-restarts 3 --events events.jsonl".split()
    trial.start_job("backstay", "run", *flags, TRAINING, "--until", "done", env=training_env(trial.sandbox))

    def events(kind):
        return events_in(trial.folder / "events.jsonl", kind)

    for attempt in (1, 2):
        wait_for(lambda: len(events("training")) == attempt, "training", 300)  # noqa: B023
        kill = {"kind": "workload.kill", "workload": {**trial.workload, "rank": 1}, "duration": "1s"}
        assert trial.passes(kill)["count"] == 1
        wait_for(lambda: len(events("incident")) == attempt, "the incident")  # noqa: B023
    assert [incident["ranks"] for incident in events("incident")] == [[1], [1]]


def test_a_slow_rank_slows_the_job(trial):
    trial.start_tiny_job()
    trial.steady_state = {
        "command": ["cat", trial.folder / "steps"],
        "rate": True,
        "at_least": 8,
        "hold": "3s",
    }
    slow = {
        "kind": "workload.slow",
        "workload": {**trial.workload, "rank": 1},
        "by": "80%",
        "period": "500ms",
    }
    outcome = trial.run({**slow, "duration": "8s"})
    assert (outcome["verdict"], outcome["impact"]["harm"]) == ("passed", "degraded")


def test_a_held_rank_times_the_job_out(trial):
    trial.start_tiny_job()
    hold = {"kind": "workload.collective-timeout", "workload": {**trial.workload, "rank": 1}}
    assert trial.passes({**hold, "timeout": "4s", "duration": "7s"}, trial.logs("rank 1 timed out"))


def test_a_rank_that_is_killed_before_the_timeout_is_no_hit(trial):
    trial.start_tiny_job()
    hold = {"kind": "workload.collective-timeout", "workload": {**trial.workload, "rank": 1}}
    outcome = trial.run({**hold, "timeout": "10s", "duration": "11s"})
    assert outcome["verdict"] == "inconclusive"
    assert "before a collective could time out" in outcome["hits"]["detail"]


class TestSlurmNode:
    FAULT = {"kind": "workload.fail-node", "scheduler": "slurm", "node": "n1"}  # noqa: RUF012

    @pytest.fixture(autouse=True)
    def state(self, sandbox, slurm):
        features = "AvailableFeatures=backstay-chaos ActiveFeatures=backstay-chaos"
        sandbox.sh(f"scontrol update NodeName=n1 {features}")
        yield lambda: sandbox.sh("sinfo -h -n n1 -O StateComplete:60,Reason:60").split()
        sandbox.sh("scancel --me; scontrol update NodeName=n1 State=RESUME || true")
        slurm.wait_until_idle()

    def test_its_job_is_requeued_and_it_is_resumed(self, sandbox, slurm, trial):
        job = sandbox.sh("sbatch --parsable --requeue -w n1 --wrap 'sleep 600'").strip()
        wait_for(lambda: sandbox.sh("squeue -h -o %T") == "RUNNING\n", "the job")
        assert "blast radius" in trial.refusal(self.FAULT, processes=0)
        down = {"link": "scheduled", "within": "30s", "slurm_node": "n1", "state": "down"}
        assert trial.passes(self.FAULT, down)["detail"] == f"Job {job}."
        assert "Restarts=1" in sandbox.sh(f"scontrol show job {job}")
        slurm.wait_until_idle()

    def test_a_task_of_an_array_is_known_by_its_own_number(self, sandbox, trial):
        sandbox.sh("sbatch --array=1-2%1 -w n1 --wrap 'sleep 600'")
        task = wait_for(lambda: sandbox.sh("squeue -h -t R -o %A").strip(), "the first task")
        assert "does not run on n1" in trial.refusal({**self.FAULT, "workload": {"slurm_job": "99999"}})
        assert trial.passes({**self.FAULT, "workload": {"slurm_job": task}})["count"] == 1

    def test_it_must_have_opted_in_and_be_in_service(self, sandbox, trial, state):
        assert "lacks the feature" in trial.refusal({**self.FAULT, "node": "n2"})
        sandbox.sh("scontrol update NodeName=n1 State=DRAIN Reason=mine")
        assert "its state is DRAIN" in trial.refusal(self.FAULT)
        assert state() == ["idle+drain", "mine"]

    def test_it_is_resumed_when_the_runner_dies(self, slurm, trial, state):
        trial.kill_runner(self.FAULT, lambda: "down" in state()[0])
        slurm.wait_until_idle()

    def test_a_drain_of_anothers_in_the_meantime_stays(self, sandbox, trial, state):
        drain = "scontrol update NodeName=n1 State=DRAIN Reason=mine"
        trial.kill_runner(self.FAULT, lambda: "down" in state()[0], lambda: sandbox.sh(drain))
        assert "drain" in state()[0]
        assert state()[1] == "mine"


class TestKubernetes:
    NODE = {"kind": "workload.fail-node", "scheduler": "kubernetes", "node": "n1"}  # noqa: RUF012
    POD = {"kind": "workload.delete-pod", "node": "n1", "workload": {"pod": "ml/w"}}  # noqa: RUF012

    @pytest.fixture(scope="class", autouse=True)
    def evictions(self, kubernetes):
        # The first finds a node's pods through an index that the second adds.
        kubernetes.start_controllers("taint-eviction-controller,daemonset-controller")

    @pytest.fixture(autouse=True)
    def cluster(self, kubernetes):
        kubernetes.add_nodes("n1", labels={"backstay/chaos": "true"})
        kubernetes.add_nodes("n2")
        kubernetes.add_pod("ml/w", "n1", labels={"backstay/chaos": "true"})
        kubernetes.add_pod("ml/agent", "n1", gpus=0, tolerations=[{"operator": "Exists"}])
        yield
        kubernetes.clear()

    def test_a_pod_is_deleted_only_if_it_opted_in_and_is_on_the_node(self, kubernetes, trial):
        assert "lacks the label" in trial.refusal({**self.POD, "workload": {"pod": "ml/agent"}})
        assert "is on n1, not on n2" in trial.refusal({**self.POD, "node": "n2"})
        assert trial.passes({**self.POD, "grace": "0s"})["count"] == 1
        assert list(kubernetes.pods()) == ["ml/agent"]

    def test_a_failed_node_loses_its_pods_and_then_the_taint(self, kubernetes, trial):
        assert "lacks the label" in trial.refusal({**self.NODE, "node": "n2"})
        before = kubernetes.node("n1")["spec"]
        assert trial.passes({**self.NODE, "duration": "20s"})["count"] == 1
        assert "deletionTimestamp" in kubernetes.pods()["ml/w"]["metadata"]
        assert kubernetes.node("n1")["spec"] == before

    def test_a_node_is_failed_only_if_that_evicts_the_named_pod(self, kubernetes, trial):
        kubernetes.add_pod("ml/other", "n2")
        assert "is on n2, not on n1" in trial.refusal({**self.NODE, "workload": {"pod": "ml/other"}})
        assert "tolerates the taint" in trial.refusal({**self.NODE, "workload": {"pod": "ml/agent"}})

    def test_others_taints_and_cordons_stay_when_the_runner_dies(self, kubernetes, trial):
        def taints():
            return [taint["key"] for taint in kubernetes.node("n1")["spec"].get("taints", [])]

        def hold():
            kubernetes.kubectl("cordon", "n1")
            kubernetes.kubectl("taint", "node", "n1", "later=1:NoSchedule")

        kubernetes.kubectl("taint", "node", "n1", "earlier=1:NoSchedule")
        trial.kill_runner(self.NODE, lambda: "backstay/chaos" in taints(), hold)
        assert sorted(taints()) == ["earlier", "later"]
        assert kubernetes.node("n1")["spec"]["unschedulable"]


def test_an_xid_reaches_the_kernels_log(trial):
    xid = {"kind": "workload.kernel-line", "xid": 79, "gpu": "0000:9b:00", "duration": "1s"}
    experiment = trial.write(xid).read_text()
    with booted_guest() as guest:
        guest.sh(f"echo workload >/tmp/allow; cat >/tmp/xid.yaml <<'END'\n{experiment}\nEND")
        env = "BACKSTAY_CHAOS_ALLOW=/tmp/allow BACKSTAY_CHAOS_STATE=/tmp/state"
        outcome = json.loads(guest.sh(f"{env} backstay chaos run /tmp/xid.yaml --json 2>/dev/null"))
        assert outcome["hits"]["count"] == 1
        pattern = r"NVRM: Xid \(PCI:0000:9b:00\): 79, .* \[injected by backstay chaos \w{12}\]"
        assert len(re.findall(pattern, guest.sh("dmesg"))) == 1
