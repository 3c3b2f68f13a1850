"""Experiments with one fault and little else, and the tiny job of the examples to aim them at."""

import json
import signal
import tempfile
from pathlib import Path

from sandbox import REPOSITORY, wait_for

TINY_JOB = REPOSITORY / "examples/chaos/jobs/tiny_job.py"
RECOVERED = {"link": "recovered", "within": "60s"}


class Trial:
    """The job is started apart from the experiment, so that it outlives a runner that is killed."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.folder = Path(tempfile.mkdtemp(dir=sandbox.folder("trials")))
        self.env = {"BACKSTAY_CHAOS_STATE": str(self.folder / "state")}
        self.log = sandbox.folder("log") / self.folder.name
        self.workload = {"pid_file": f"{self.log}.pid"}
        self.checkpoints = self.folder / "checkpoints"
        self.steady_state = {"command": ["echo", "1"], "at_least": 1, "hold": "1s"}
        self._job = None

    def start_job(self, *words, env=None):
        words = words or ("python3", TINY_JOB, self.folder)
        env = {"BACKSTAY_CHAOS": "1", **(env or {})}
        self._job = self.sandbox.start_known(self.folder.name, "env", "-C", self.folder, *words, env=env)

    def start_tiny_job(self):
        self.start_job()
        self.await_save()

    def await_save(self):
        def newest():
            return self.sandbox.sh(f"ls {self.checkpoints} 2>/dev/null | grep step- | tail -1")

        before = newest()
        wait_for(lambda: newest() > before, "a checkpoint")

    def output(self):
        return self.log.read_text()

    def close(self):
        if self._job and self._job.poll() is None:
            self.sandbox.signal(self.folder.name, "TERM")
            self._job.send_signal(signal.SIGCONT)  # nsenter stops when its child does
            self._job.wait()

    def write(self, fault, expect=(), processes=1):
        radius = {"nodes": 1, "processes": processes, "gpus": 0}
        limits = {"max_duration": "10m", "max_temperature": "none", "max_power": "none", "abort": []}
        experiment = {
            "name": "trial",
            "steady_state": self.steady_state,
            "fault": {"node": "localhost", "duration": "3s", **fault},
            "expect": [*expect, RECOVERED],
            "safety": {"blast_radius": radius, **limits},
            "placement": "unchanged",
        }
        path = self.folder / "trial.yaml"
        path.write_text(json.dumps(experiment, default=str))
        return path

    def run(self, fault, *expect, processes=1):
        words = ["backstay", "chaos", "run", self.write(fault, expect, processes)]
        done = self.sandbox.run(*words, "--json", env=self.env, check=False)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def passes(self, fault, *expect):
        """Its hits."""
        outcome = self.run(fault, *expect)
        assert outcome["verdict"] == "passed", (outcome["reason"], self.log.exists() and self.output())
        return outcome["hits"]

    def refusal(self, fault, processes=1):
        outcome = self.run(fault, processes=processes)
        assert outcome["verdict"] != "passed"
        return outcome["reason"]

    def logs(self, text):
        return {"link": "detected", "within": "60s", "log": self.log, "matches": text}

    def kill_runner(self, fault, in_effect, meanwhile=lambda: None):
        """With SIGKILL, once the fault is in effect. Returns when its journal has gone."""
        name = f"{self.folder.name}-runner"
        experiment = self.write({**fault, "duration": "5m"})
        self.sandbox.start_known(name, "backstay", "chaos", "run", experiment, env=self.env)
        wait_for(in_effect, "the fault")
        meanwhile()
        assert self._journals()
        self.sandbox.signal(name, "KILL")
        wait_for(lambda: not self._journals(), "the undo")

    def _journals(self):
        return list((self.folder / "state").rglob("journal.json"))
