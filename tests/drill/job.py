"""A Slurm job of train.py, and what its own output says of its progress."""

import re
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from drill_site import Training
from sandbox import wait_for

SCRIPT = Path(__file__).resolve().with_name("train.py")
PATIENCE_SECONDS = 300


class Step(NamedTuple):
    number: int
    at: float
    weights: str


class Start(NamedTuple):
    host: str
    warmth: str
    after: int
    weights: str


def steps_in(output):
    found = re.findall(r"(?m)^step (\d+) at ([\d.]+) weights (\w{16})$", output)
    return [Step(int(number), float(at), weights) for number, at, weights in found]


def starts_in(output):
    """Of the second rank, which is the one that is struck."""
    found = re.findall(r"rank 1 of 2 host (\w+) (\w+) after (\d+) weights (\w{16})", output)
    return [Start(host, warmth, int(after), weights) for host, warmth, after, weights in found]


class Job(Training):
    output_name = "slurm-%j.out"

    def __init__(self, site, *launch):
        self.script = [SCRIPT, site.checkpoints]
        self.submitted = time.time()
        super().__init__(site.hosts, *launch)

    def steps(self):
        return steps_in(self.output())

    def starts(self):
        return starts_in(self.output())

    def nodes(self):
        return self.sandbox.run("scontrol", "show", "hostnames", self.shown("NodeList")).stdout.split()

    def reach(self, number):
        def reached():
            assert self.shown("JobState") in ("PENDING", "RUNNING", "COMPLETING"), f"job {self.id} has ended"
            return next((step for step in self.steps() if step.number >= number), None)

        return wait_for(reached, f"step {number} of job {self.id}", PATIENCE_SECONDS)

    def finish(self):
        (self.folder / "done").touch()
        wait_for(lambda: self.shown("JobState") not in ("RUNNING", "COMPLETING"), f"job {self.id} to end")
        assert self.shown("JobState") == "COMPLETED", f"job {self.id} is {self.shown('JobState')}"

    def accounts(self, last):
        """Where the time went from its submission to the step `last`, by the script's own lines alone."""
        steps, struck = self.steps(), self.last_before_restart()
        first_made = {step.number: step.at for step in reversed(steps)}
        assert struck.number < last, f"job {self.id} was struck only after step {last}"
        pace = statistics.median(
            after.at - before.at for before, after in zip(steps, steps[1:], strict=False)
        )
        wall, starting = first_made[last] - self.submitted, steps[0].at - pace - self.submitted
        lost = first_made[struck.number + 1] - pace - struck.at
        found = {"wall_s": wall, "starting_s": starting, "lost_s": lost, "step_s": pace}
        found |= {
            "goodput": 1 - (starting + lost) / wall,
            "goodput_once_started": 1 - lost / (wall - starting),
        }
        found |= {"struck_at_step": struck.number, "steps_redone": struck.number - self.starts()[1].after}
        return {key: round(value, 3) for key, value in found.items()}

    def last_before_restart(self):
        before = re.split(r"rank 0 of 2 host", self.output())[1]
        return steps_in(before)[-1]
