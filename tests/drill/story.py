"""The whole loop, a step a method. Each claim is first observed in the system that it is about."""

import json
import shlex
from datetime import datetime

import fault
from dashboard_queries import check_dashboard
from job import PATIENCE_SECONDS, SCRIPT, Job, starts_in, steps_in
from sandbox import REPOSITORY, wait_for
from two_sites import NODES, STANDBY

RECIPE = REPOSITORY / "deploy/slurm/train.sbatch"
PLACE = "place --topology topology.conf --nodes 3"
# The experiment begins after the first of these steps, and goodput is taken up to the second.
STRIKE_AFTER, LAST_STEP = 300, 900


def unix_time(text):
    return datetime.fromisoformat(text).timestamp()


class Story:
    def __init__(self, site, narrator):
        self.site, self.controller = site, None
        self.say, self.show, self.saw = narrator.say, narrator.show, narrator.saw

    def chapters(self):
        return {
            "A cluster comes up": self.come_up,
            "The nodes pass bootstrap": self.bootstrap,
            "`place` chooses nodes": self.place,
            "`run` trains with a warm spare, and its checkpoints reach a second site": self.train,
            "`chaos` takes a GPU off the bus and kills its rank": self.strike,
            "The agent sees it": self.detect,
            "The alert fires": self.alert,
            "The controller drains the node": self.drain,
            "The job resumes on the spare": self.resume,
            "`diagnose` names the cause": self.diagnose,
            "The next job avoids the node": self.avoid,
            "A retest brings the node back": self.retest,
            "Grafana's dashboard has data for each query": self.dashboard,
            "The primary site is lost, and the job resumes from its replica": self.fail_over,
        }

    def backstay(self, line):
        """Shows what an operator would see, and returns the same as JSON."""
        self.show(f"backstay {line}", self.controller.backstay(*line.split()).stdout)
        return json.loads(self.controller.backstay(*line.split(), "--json").stdout)

    def come_up(self):
        self.site.start()
        self.controller = self.site.controller
        self.say(
            "Slurm, Prometheus, PyTorch and backstay are real. Each node has its own network and processes."
        )
        self.saw(f"Slurm has {len(NODES)} idle nodes; the controller and Prometheus listen")

    def bootstrap(self):
        self.say(
            "Each node runs a real agent. Its 8 GPUs are a stand-in for NVML, and its /sys and kernel "
            "log are files, so the test reads everything and loads nothing."
        )
        self.site.start_agents()
        for node in NODES:
            shown = self.controller.node(node)
            assert shown["tested"] and "bootstrap" in [one["from"] for one in shown["history"]], shown
        self.backstay("node list")
        self.saw("all four nodes have passed bootstrap")

    def is_idle(self):
        return not any(one["busy"] or one["state"] == "down" for one in map(self.controller.node, NODES))

    def submit(self):
        """A job of two nodes and a spare, on the nodes that `place` names."""
        wait_for(self.is_idle, "the controller to see no job")
        placement = self.backstay(PLACE)
        flags = self.controller.backstay(*PLACE.split(), "--format=sbatch").stdout.split()
        self.show(f"sbatch {' '.join(flags)} deploy/slurm/train.sbatch train.py")
        job = Job(self.site, *flags, RECIPE)
        wait_for(lambda: job.shown("JobState") == "RUNNING", f"job {job.id} to start")
        assert job.nodes() == sorted(placement["nodes"]), f"Slurm gave it {job.nodes()}"
        return job, placement

    def place(self):
        self.job, placement = self.submit()
        assert placement["leaves"] == 1, placement
        self.saw(f"job {self.job.id} has {', '.join(self.job.nodes())}, which share a switch")

    def train(self):
        self.site.start_replicator()
        self.show(f"backstay checkpoint replicate ckpt {STANDBY}:replica --keep 2 &")
        first = self.job.reach(1)
        members = self.job.events("attempt")[0]["hosts"]
        [self.spare], self.node = set(self.job.nodes()) - set(members), members[1]
        self.saw(f"job {self.job.id} trains on {' and '.join(members)}; {self.spare} is its spare", first.at)
        wait_for(lambda: self.site.query("backstay_replica_copies_total > 0"), "a copy", PATIENCE_SECONDS)
        self.saw(f"a checkpoint has been copied to {STANDBY} over SSH, and verified there")
        self.job.reach(STRIKE_AFTER)

    def strike(self):
        self.show("backstay chaos run experiment.yaml")
        self.say(
            "The Xid is a made-up line in the node's kernel log; the kill is real. It watches the response."
        )
        self.report = fault.strike(self.site, self.job, self.node)
        self.struck = unix_time(self.report["injected"])
        self.saw(f"Xid 79 is logged on {self.node}, and rank 1 is killed", self.struck)

    def met(self, name, text):
        [link] = [link for link in self.report["links"] if link["link"] == name]
        assert link["state"] == "met", f"{link['what']}: {link['state']}. {link['detail']}"
        self.saw(f"{text}, {link['after_s']:.1f} s after the fault", self.struck + link["after_s"])

    def detect(self):
        self.met("detected", f"the agent of {self.node} calls it failed")
        faults = [(one["glyph"], one["component"]) for one in self.controller.node(self.node)["evidence"]]
        assert ("gpu.off_bus", fault.GPU) in faults, faults

    def alert(self):
        self.met("alerted", f"Prometheus fires {fault.ALERT}")
        firing = self.site.query(f'ALERTS{{alertname="{fault.ALERT}", alertstate="firing"}}')
        assert [one["metric"]["instance"] for one in firing] == [f"{self.node}:9477"], firing

    def drain(self):
        self.show("sinfo -R", self.site.sandbox.sh("sinfo -hR -o '%N %E'"))
        self.met("scheduled", f"Slurm shows {self.node} drained")
        assert self.site.slurm.drained() == [self.node]

    def resume(self):
        said = [line for line in self.job.output().splitlines() if line.startswith("backstay:")]
        self.show(f"grep backstay: {self.job.out.name}", "\n".join(said))
        assert self.report["verdict"] == "passed", self.report["reason"]
        [_, start], [incident] = self.job.starts(), self.job.events("incident")
        assert (start.host, start.warmth, self.job.shown("Restarts")) == (self.spare, "warm", "0"), start
        assert (incident["host"], incident["response"], incident["injected"]) == (self.node, "exclude", True)
        assert start.after > 0 and start.weights == self.job.reach(start.after).weights, start
        at = unix_time(self.job.events("training")[1]["time"])
        text = (
            f"rank 1 trains on {self.spare} from step {start.after}, {at - self.struck:.1f} s after the fault"
        )
        self.saw(text, at)
        self.last_step = max(LAST_STEP, self.job.last_before_restart().number + STRIKE_AFTER)
        self.weights = self.job.reach(self.last_step).weights
        self.accounts = self.job.accounts(self.last_step) | {"nodes": len(self.job.nodes())}
        self.job.finish()
        self.saw(f"job {self.job.id} has passed step {self.last_step} and completed, without a requeue")

    def diagnose(self):
        self.say("It reads the ranks' and the kernels' own lines, which the launcher kept.")
        [evidence] = self.job.folder.glob("*.evidence")
        from_evidence = self.backstay(f"diagnose {evidence.relative_to(self.site.root)}")
        from_output = self.site.sandbox.json("backstay", "diagnose", self.job.out)
        for diagnosis in from_evidence, from_output:
            keys = ("category", "host", "rank", "injected")
            found = [[incident[key] for key in keys] for incident in diagnosis["incidents"]]
            assert found == [["gpu-off-bus", self.node, 1, True]], found
        self.saw(f"diagnose finds gpu-off-bus on {self.node}, rank 1, and knows that it was injected")

    def avoid(self):
        self.controller.wait_for_phase(self.node, "repair")
        self.next_job, placement = self.submit()
        assert [out["nodes"] for out in placement["left_out"]] == [[self.node]], placement["left_out"]
        first = self.next_job.reach(1)
        assert self.node not in self.next_job.nodes() and first.number > self.job.starts()[1].after + 1, first
        nodes = ", ".join(self.next_job.nodes())
        self.saw(f"job {self.next_job.id} goes on from step {first.number - 1} on {nodes}", first.at)

    def retest(self):
        self.say("The repair stands in for a power cycle, and now ends.")
        self.site.sandbox.write("power-cycled", "")
        self.site.wait_until_in_service(self.node)
        shown = self.controller.node(self.node)
        assert "retest" in [one["from"] for one in shown["history"]] and shown["status"] == "healthy", shown
        wait_for(lambda: not self.site.query(f'ALERTS{{alertname="{fault.ALERT}"}}'), "the alert to end")
        assert self.site.slurm.drained() == []
        self.backstay("node list")
        self.saw(f"{self.node} has passed its retest; Slurm has it back, and the alert has ended")

    def dashboard(self):
        for kind in ("backstay", "backstay-controller", "backstay-run", "backstay-replica"):
            assert self.site.query(f'up{{job="{kind}"}} == 1'), f"Prometheus does not reach {kind}"
        self.saw(check_dashboard(self.site.query))

    def fail_over(self):
        began = self.next_job.steps()[0].at
        copied = f"backstay_replica_newest_copy_timestamp_seconds > {began}"
        wait_for(lambda: self.site.query(copied), "a copy from this job", PATIENCE_SECONDS)
        self.site.lose_primary()
        at_primary = {step.number: step for step in self.job.steps() + self.next_job.steps()}
        self.saw(f"the primary's nodes lose power at step {max(at_primary)}, and its storage is gone")
        report = self.take_over()
        log, resumed = self.site.root / report["resume"]["log"], report["checkpoint"]["step"]
        wait_for(lambda: len(steps_in(log.read_text())) >= 20, "steps at the second site", PATIENCE_SECONDS)
        [start], first = starts_in(log.read_text()), steps_in(log.read_text())[0]
        assert (start.host, start.after, start.weights) == (
            STANDBY,
            resumed,
            at_primary[resumed].weights,
        ), start
        lost = max(at_primary) - resumed
        self.saw(
            f"{STANDBY} trains on from the very weights of step {resumed}; {lost} steps were lost", first.at
        )

    def take_over(self):
        standby = self.site.root / "standby"
        self.show(
            f"backstay checkpoint failover replica ckpt --resume 'backstay run ... train.py'  # on {STANDBY}"
        )
        resume = f'backstay run --standalone --nproc-per-node=2 {shlex.quote(str(SCRIPT))} "$BACKSTAY_FOLDER"'
        words = ["backstay", "checkpoint", "failover", standby / "replica", standby / "ckpt", "--json"]
        done = self.site.hosts.run(STANDBY, *words, "--resume", resume, "--watch=1s", cwd=standby)
        report = json.loads(done.stdout)
        assert report["outcome"] == "done" and report["fenced"], report
        self.saw(f"{STANDBY} has verified step {report['checkpoint']['step']}, and claimed the run")
        return report
