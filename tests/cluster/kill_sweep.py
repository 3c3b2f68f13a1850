"""python3 kill_sweep.py REPORTER: runs ./experiment.yaml once to its end, and then once for each of its
steps, at which the runner gets SIGKILL. Prints those steps. REPORTER is built from step_reporter.cpp.

It runs on the target, also in the guest, so it needs only Python. ./case.json has the scripts of a Case.
"""

import collections
import contextlib
import ctypes
import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import time

LEASE_S = 15
PATIENCE_S = 120
IN_EFFECT = "the fault is in effect"
PR_SET_CHILD_SUBREAPER = 36
HERE = os.getcwd()


def bash(script):
    done = subprocess.run(["bash", "-ec", script], stdout=subprocess.PIPE, text=True, timeout=PATIENCE_S)
    assert done.returncode == 0, f"{script}\nexited with {done.returncode}:\n{done.stdout}"
    return done.stdout


def text_of(path):
    with open(path, errors="replace") as file:
        return file.read()


class System:
    """What the fault touches: a state that must come back, and lines of harm that cannot."""

    def __init__(self, case):
        self._case, self.ends_on_time = case, case["ends_on_time"]
        bash(case["renew"])
        self._state, self._sound = self._look()

    def _look(self):
        state, harm = bash(f"{self._case['state']}\necho ==\n{self._case['harm']}").split("==\n")
        return state, harm.splitlines()

    def is_struck(self):
        state, harm = self._look()
        return harm == self._case["whole"] and (state, harm) != (self._state, self._sound)

    def check_and_renew(self, was_struck):
        deadline = time.monotonic() + LEASE_S
        while (now := self._look())[0] != self._state:
            assert time.monotonic() < deadline, f"it was\n{self._state}\nand is\n{now[0]}"
            time.sleep(0.1)
        harm, whole = now[1], self._case["whole"]
        for line, sound, struck in zip(harm, self._sound, whole, strict=True):
            assert line == struck or (line == sound and not was_struck), f"the harm is {harm}, not {whole}"
        if harm != self._sound:
            bash(self._case["renew"])
            assert self._look() == (self._state, self._sound), "it cannot be renewed"


def name_of(report):
    """Without what differs from run to run."""
    who, deed, what = report.split(" ", 2)
    if deed == "sends":
        what = re.match(r'(?:\{"is": ?|\{)?"?(\w+)', what)[1]
    if deed == "writes":
        what = "a journal" if what.endswith("/journal.json") else f"in {what.split('/')[-2]}"
    return f"the {'runner' if who == 'run' else 'holder'} {deed} {what}"


@contextlib.contextmanager
def adopting_orphans():
    """So no process of a run can slip away, whatever session or environment it takes."""
    prctl = ctypes.CDLL(None).prctl
    assert prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    yield
    prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


class Run:
    """A holder that has injected is kept waiting until the fault shows. So a fault can be brief, and yet each
    later kill finds something to undo."""

    def __init__(self, listener, system, fatal_step, must_show):
        self._listener, self._system = listener, system
        self._fatal_step, self._must_show = fatal_step, must_show
        self._counts, self._waiting_holder = collections.Counter(), None
        self.steps, self.was_killed, self.was_struck = [], False, False

    def until_no_process_is_left(self, environment):
        output = [(os.POSIX_SPAWN_OPEN, 1, "output", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)]
        output.append((os.POSIX_SPAWN_DUP2, 1, 2))
        words = ["backstay", "chaos", "run", "experiment.yaml"]
        with adopting_orphans():
            self._runner = os.posix_spawnp(words[0], words, environment, file_actions=output)
            deadline = time.monotonic() + PATIENCE_S
            while has_children():
                assert time.monotonic() < deadline, f"after {self.steps}, these still run: {children()}"
                self._serve()

    def _serve(self):
        if select.select([self._listener], [], [], 0.05)[0]:
            self._hear(self._listener.accept()[0])
        elif self._waiting_holder and (not self._must_show or self._system.is_struck()):
            self.was_struck = self._must_show
            self._take_step(IN_EFFECT)
            self._waiting_holder = self._waiting_holder.close()

    def _hear(self, connection):
        report = b"".join(iter(lambda: connection.recv(4096), b"")).decode()
        name = name_of(report) if report else ""  # a runner may be killed as it connects
        self._take_step(name)
        if name == "the holder sends injected" and not self.was_killed:
            self._waiting_holder = connection
        else:
            connection.close()

    def _take_step(self, name):
        if self.was_killed:
            return
        # Counted by name, since the runner's and the holder's may come in either order.
        self._counts[name] += 1
        self.steps.append(f"{name} ({self._counts[name]})")
        if self.steps[-1] == self._fatal_step:
            self._kill()

    def _kill(self):
        os.kill(self._runner, signal.SIGKILL)
        self.was_killed = os.waitstatus_to_exitcode(os.waitpid(self._runner, 0)[1]) == -signal.SIGKILL
        if self._waiting_holder:
            self._waiting_holder.close()


def has_children():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def children():
    pids = text_of(f"/proc/self/task/{os.getpid()}/children").split()
    return [text_of(f"/proc/{pid}/cmdline").replace("\0", " ") for pid in pids]


def try_once(listener, system, environment, fatal_step=None, is_long=False):
    run = Run(listener, system, fatal_step, must_show=is_long or not system.ends_on_time)
    try:
        run.until_no_process_is_left({**environment, "DURATION": "10m" if is_long else "100ms"})
        assert (fatal_step or f"{IN_EFFECT} (1)") in run.steps, f"its steps were only {run.steps}"
        assert run.was_killed or not fatal_step, "the runner had ended by then"
        system.check_and_renew(run.was_struck)
        assert not (left := os.listdir("state/active")), f"journals are left: {left}"
        assert not (left := os.listdir("tmp")), f"work folders are left: {left}"
    except AssertionError as error:
        sys.exit(f"With the runner killed after: {fatal_step}\n{error}\nIt said:\n{text_of('output')}")
    return run.steps


def sweep(reporter):
    case = json.loads(text_of("case.json"))
    for folder in ["state/active", "tmp"]:
        os.makedirs(folder)
    own = {"BACKSTAY_STEPS": "steps", "BACKSTAY_CHAOS_STATE": "state", "BACKSTAY_CHAOS_ALLOW": "allow"}
    paths = {name: f"{HERE}/{path}" for name, path in {**own, "TMPDIR": "tmp"}.items()}
    environment = {**os.environ, **case["environment"], **paths, "LD_PRELOAD": reporter}
    system = System(case)
    with socket.create_server("steps", family=socket.AF_UNIX) as listener:
        steps = try_once(listener, system, environment)
        for number, step in enumerate(steps):
            # Where the kill must end the fault, its duration must not do that instead.
            try_once(listener, system, environment, step, is_long=number <= steps.index(f"{IN_EFFECT} (1)"))
    return steps


if __name__ == "__main__":
    print(json.dumps(sweep(sys.argv[1])))
