"""A real `backstay controller`, on this machine's loopback or in a Sandbox, and simulated agents for it."""

import ctypes
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from sandbox import REPOSITORY, wait_for

CLONE_NEWNET = 0x40000000
# What a call raises while the controller is away.
AWAY = (OSError, http.client.HTTPException)


def fault(glyph="gpu.off_bus", status="failed", component="0000:9b:00", **more):
    detail = "the GPU has fallen off the bus" if glyph == "gpu.off_bus" else f"it has {glyph}"
    return {"name": glyph, "status": status, "glyph": glyph, "component": component, "detail": detail, **more}


def join_network(path):
    with open(path) as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), f"cannot join {path}")


class Controller:
    """Starts at once, and as a context manager ends with its block. It keeps its port when started again.

    `config` is a dict or YAML. `folder` takes the configuration, the log and, unless `state` names another
    place, the store; with a sandbox, use sandbox.folder(NAME).
    """

    listens_on = "127.0.0.1"

    def __init__(self, folder, config=None, *flags, sandbox=None, env=None, state=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.state = Path(state or self.folder / "state")
        self.flags, self.sandbox, self.env = flags, sandbox, env or {}
        self.port = 0
        self._process = None
        # A socket belongs to the network of the thread that made it.
        joining = {"initializer": join_network, "initargs": [sandbox.network]} if sandbox else {}
        self._sockets = ThreadPoolExecutor(1, **joining)
        self.configure(config or {})
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._sockets.shutdown()
        print(self.log()[-20000:])

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def log(self):
        return (self.folder / "controller.log").read_text()

    def configure(self, config):
        """For the next start."""
        (self.folder / "config.yaml").write_text(config if isinstance(config, str) else json.dumps(config))

    def _call(self, words):
        if self.sandbox:
            return self.sandbox.enter(["backstay", *words], env=self.env)
        return {"args": [REPOSITORY / "build/backstay", *map(str, words)], "env": {**os.environ, **self.env}}

    def start(self):
        words = ["controller", "--state", self.state, "--config", self.folder / "config.yaml"]
        words += ["--listen", f"{self.listens_on}:{self.port}", *self.flags]
        with (self.folder / "controller.log").open("a") as log:
            before = len(self.log())
            self._process = subprocess.Popen(
                **self._call(words), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

        def listening():
            assert self.is_running(), f"the controller ended:\n{self.log()[before:]}"
            return re.search(r"listening on https?://[\d.]+:(\d+)\D", self.log()[before:])

        self.port = int(wait_for(listening, "the controller to listen")[1])

    def is_running(self):
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self):
        """As it is outside the sandbox, where it is the child of nsenter."""
        pid = self._process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text()) if self.sandbox else pid

    def send_signal(self, number):
        if self.is_running():
            os.kill(self.pid, number)

    def wait(self):
        """Returns its exit status."""
        return self._process.wait(timeout=120)

    def stop(self, how=signal.SIGTERM):
        self.send_signal(how)
        return self.wait()

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        self.kill()
        self.start()

    def backstay(self, *words, check=True):
        """Runs a client, such as `node list`, against it."""
        call = self._call(words)
        call["env"]["BACKSTAY_CONTROLLER"] = self.url
        done = subprocess.run(**call, capture_output=True, text=True, timeout=300)
        assert not check or done.returncode == 0, f"{words}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def request(self, method, path, body=None):
        """The status and the body, parsed if it is JSON. A path without a leading / lies under /api/v1."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.sock = self._sockets.submit(socket.socket).result()
        try:
            connection.sock.settimeout(60)
            connection.sock.connect(("127.0.0.1", self.port))
            target = path if path.startswith("/") else f"/api/v1/{path}"
            text = None if body is None else json.dumps(body)
            connection.request(method, target, text, {"Content-Type": "application/json"})
            response = connection.getresponse()
            text = response.read().decode()
            is_json = "json" in response.getheader("Content-Type", "")
            return response.status, json.loads(text) if is_json else text
        finally:
            connection.close()

    def _succeed(self, method, path, body=None):
        status, answer = self.request(method, path, body)
        assert 200 <= status < 300, f"{method} {path}: {status} {answer}"
        return answer

    def get(self, path):
        return self._succeed("GET", path)

    def post(self, path, body):
        return self._succeed("POST", path, body)

    def order(self, verb, *nodes, reason="a test", **more):
        return self.post("orders", {"verb": verb, "nodes": list(nodes), "reason": reason, **more})

    def enrol(self, *names):
        """By one healthy report of each. No test of new nodes may be configured."""
        for name in names:
            Agent(self, name).send()
            self.wait_for_phase(name, "healthy")

    def tell_speeds(self, **speeds):
        """As a probe that found no fault."""
        nodes = [{"name": name, "status": "healthy", "speed": speed} for name, speed in speeds.items()]
        time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        result = {"time": time, "method": "gloo", "status": "healthy", "nodes": nodes}
        self.post("probes", {"schema": "backstay.probe/1", **result})

    def fail_and_return(self, name):
        """With an agent that is gone afterwards. No repair may be configured."""
        with Agent(self, name, on_request=lambda agent, _: agent.change(faults=[])) as agent:
            agent.change(faults=[fault()])
            self.wait_for_phase(name, "probation")
            wait_for(lambda: self.node(name)["scheduler_hold"] == "none", f"{name} to be back")

    def nodes(self):
        return {node["name"]: node for node in self.get("nodes")["nodes"]}

    def node(self, name):
        """None if it is not enrolled."""
        status, answer = self.request("GET", f"nodes/{name}")
        assert status in (200, 404), f"{status} {answer}"
        return answer if status == 200 else None

    def wait_for_phase(self, name, *phases, seconds=120):
        def reached():
            node = self.node(name)
            return node if node and node["phase"] in phases else None

        try:
            return wait_for(reached, f"{name} to be {' or '.join(phases)}", seconds)
        except AssertionError as error:
            raise AssertionError(f"{error}; it is {self.node(name)}") from None


class Agent:
    """Speaks as `backstay agent` does: it numbers what changes, keeps it until it is acknowledged, and
    carries out each request once. As a context manager it keeps in touch from a thread; else call send().

    A test passes unless the node has faults; `on_request(agent, kind)` is called first, and may mend them.
    """

    def __init__(self, controller, name, labels=None, on_request=None):
        self.controller, self.name, self.on_request = controller, name, on_request
        self.stream = uuid.uuid4().hex
        self.state = {"boot_id": uuid.uuid4().hex, "hardware": "8 simulated GPUs", "labels": labels or {}}
        self.state |= {"faults": [], "busy": False, "gpu_released": False}
        self.sequence = 0
        self.acknowledged = 0  # the highest number
        self.requests = {}  # the kind of each that it has carried out, by id
        self._unsent = []
        self._lock = threading.RLock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_in_touch, daemon=True)
        self.change()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    def _keep_in_touch(self):
        while not self._stopping.wait(0.25):
            self.send()

    def _report(self, **once):
        statuses = [found["status"] for found in self.state["faults"]]
        status = next((s for s in ("failed", "degraded") if s in statuses), "healthy")
        time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        numbered = {"stream": self.stream, "sequence": self.sequence, "time": time, "status": status}
        return {**numbered, **self.state, **{key: value for key, value in once.items() if value}}

    def change(self, answer=None, complaint=None, **state):
        """Takes the next number, as for change(faults=[fault()]) or change(busy=True), and returns it."""
        with self._lock:
            self.state |= state
            self.sequence += 1
            self._unsent.append(self._report(answer=answer, complaint=complaint))
            return self.sequence

    def reboot(self):
        self.change(boot_id=uuid.uuid4().hex, faults=[], busy=False, gpu_released=False)

    def send(self):
        """What is unsent, or else a sign of life. Returns the status, or None if the controller is away."""
        with self._lock:
            reports = self._unsent[:64] or [self._report()]
            body = {"schema": "backstay.reports/1", "reports": reports}
            try:
                status, reply = self.controller.request("POST", f"nodes/{self.name}/reports", body)
            except AWAY:
                return None
            if status == 200:
                del self._unsent[: len(reports)]
                self.acknowledged = reports[-1]["sequence"]
                self._carry_out(reply["request"])
            return status

    def _carry_out(self, request):
        if not request or request["id"] in self.requests:
            return
        kind = self.requests[request["id"]] = request["kind"]
        if self.on_request:
            self.on_request(self, kind)
        found = self.state["faults"] if kind in ("bootstrap", "retest") else []
        outcome = "failed" if found else "passed"
        if self.state["busy"] and kind != "reattach":
            outcome, found = "busy", []
        answer = {"id": request["id"], "outcome": outcome, "detail": "", "faults": found}
        self.change(answer=answer, gpu_released=kind == "release-gpu" and outcome == "passed")
