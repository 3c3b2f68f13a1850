"""A real `backstay agent` that reports to a controller, on a made-up node whose faults a test can steer."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from sandbox import REPOSITORY, wait_for

sys.path.append(str(REPOSITORY / "bench"))
from made_up_node import MadeUpNode  # noqa: E402
from running import family_of  # noqa: E402


class RealAgent:
    """Starts at once, and as a context manager ends with its block.

    With `gpus`, `node` is an idle MadeUpNode with the stand-in driver, and tests load nothing. Without, it
    has only a kernel log, and `checks` may add "active.memory" and the like, which load this machine's cores.
    """

    listens_at = "127.0.0.1:0"

    def __init__(self, folder, url, name, *flags, gpus=False, checks="kernel", sandbox=None, state=None):
        self.folder, self.sandbox = Path(folder), sandbox
        self.folder.mkdir(parents=True, exist_ok=True)
        self.kernel_log = self.folder / "kern.log"
        self.state = Path(state or self.folder / "state")
        self.env = {"BACKSTAY_PROGRAMS": str(REPOSITORY / "build")}
        self._words = ["agent", "--controller", url, "--name", name, "--listen", self.listens_at]
        self._words += ["--state", self.state, *flags]
        if gpus:
            self.node = MadeUpNode(self.folder)
            self.node.steer("utilization_percent 0")
            self.env |= self.node.env
            self._words += [*self.node.options(REPOSITORY / "build/stand_ins"), "--skip", "active"]
        else:
            self.log_line("Linux version 6.8.0-45-generic")
            (self.folder / "health.yaml").write_text("")
            (self.folder / "root/sys/devices").mkdir(parents=True, exist_ok=True)
            self._words += ["--only", checks, "--kernel-log", self.kernel_log, "--root", self.folder / "root"]
            self._words += ["--config", self.folder / "health.yaml", "--driver-root", self.folder / "root"]
            self._words += ["--dcgm", "off"]
        self._process = None
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        print(self.log()[-10000:])

    def log(self):
        return (self.folder / "agent.log").read_text()

    def log_line(self, message):
        MadeUpNode.log(self, message)

    def fall_off_bus(self):
        """A fatal kernel line. It counts until a retest clears it."""
        self.log_line("NVRM: Xid (PCI:0000:9a:00): 79, pid=1, name=python, GPU has fallen off the bus.")

    def start(self):
        words = list(map(str, self._words))
        call = {"args": [REPOSITORY / "build/backstay", *words], "env": os.environ | self.env}
        if self.sandbox:
            call = self.sandbox.enter(["backstay", *words], env=self.env)
        with (self.folder / "agent.log").open("a") as log:
            before = len(self.log())
            self._process = subprocess.Popen(**call, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

        def listening():
            assert self._process.poll() is None, f"the agent ended:\n{self.log()[before:]}"
            return re.search(r"listening on (\S+)\n", self.log()[before:])

        self.address = wait_for(listening, "the agent to listen")[1]

    def processes(self):
        """Its own id, then its helpers'."""
        return list(family_of(self._process.pid))[1 if self.sandbox else 0 :]

    def stop(self, how=signal.SIGTERM):
        if self._process.poll() is None:
            os.kill(self.processes()[0], how)
        return self._process.wait(timeout=120)

    def saved(self):
        path = self.state / "link.json"
        return json.loads(path.read_text()) if path.exists() else {}
