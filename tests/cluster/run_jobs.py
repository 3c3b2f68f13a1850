"""Jobs of `backstay run` on Hosts, and what their event logs say."""

import json
import re
import tempfile
import time
from pathlib import Path

from sandbox import REPOSITORY, wait_for

TRAINING = REPOSITORY / "tests/python/faulty_training.py"


def training_env(sandbox):
    """For a job in the sandbox itself, on loopback."""
    return {
        "PATH": f"{REPOSITORY / '.venv/bin'}:{sandbox.env['PATH']}",
        "PYTHONPATH": str(REPOSITORY / "python"),
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
    }


def events_in(path, kind):
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if event["event"] == kind]


class Job:
    """`flags` are the launcher's, and `arguments` those of faulty_training.py."""

    def __init__(self, hosts, flags, arguments="--until done", endpoint="h1", backend="c10d"):
        self.hosts, self.launchers, self._started = hosts, {}, []
        self.folder = Path(tempfile.mkdtemp(dir=hosts.sandbox.folder("jobs")))
        meeting = f"--rdzv-backend {backend} --rdzv-endpoint {endpoint} --rdzv-id job --events events.jsonl"
        self._words = ["backstay", "run", *meeting.split(), *flags.split(), TRAINING, *arguments.split()]

    def start(self, *names, env=None):
        for host in names:
            # In the order of the hosts' names, whichever comes first.
            own = {"JOB_COMPLETION_INDEX": str(int(host[1:]) - 1), **(env or {})}
            log = f"{self.folder.name}-{host}-{len(self._started)}"
            self.launchers[host] = self.hosts.start(host, log, *self._words, cwd=self.folder, env=own)
            self._started.append(self.launchers[host])
        return self

    def output(self):
        return "".join(launcher.output() for launcher in self._started)

    def events(self, kind):
        return events_in(self.folder / "events.jsonl", kind)

    def wait(self, condition, what, seconds=120):
        try:
            return wait_for(condition, what, seconds)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.said()}") from None

    def said(self):
        return "\n".join(re.findall(r"(?m)^(?:backstay: |\S*Error|fault ).*", self.output())[-60:])

    def event(self, kind, count=1, seconds=120):
        return self.wait(lambda: self.events(kind)[count - 1 :], f"{kind} number {count}", seconds)[0]

    def trains(self, size, steps=10):
        """Waits until it has made that many more steps at that world size."""
        since, pattern = time.time(), rf"step \d+ size {size} at ([\d.]+)"

        def made():
            return 5 * sum(float(at) > since for at in re.findall(pattern, self.output())) >= steps

        self.wait(made, f"steps at size {size}")

    def saves(self):
        """Waits for a committed checkpoint. Steps go on while the first is written, so they prove none."""
        self.wait(lambda: any(self.folder.glob("ckpt/gen-*/step-*/manifest.json")), "a checkpoint")

    def pid_of(self, rank, host):
        return int(re.findall(rf"rank {rank} of \d+ host {host} pid (\d+)", self.output())[-1])

    def finish(self, *names):
        (self.folder / "done").touch()
        statuses = {host: self.launchers[host].wait(600) for host in names}
        assert statuses == dict.fromkeys(names, 0), self.said()

    def weights(self):
        return set(re.findall(r"weights (\w+)", self.output()))
