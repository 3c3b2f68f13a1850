"""A primary site of four Slurm nodes and a head node, and a second site of one host.

The head node is the sandbox itself. It has slurmctld, the controller, Prometheus and the replicator.
"""

import json
import shutil
from functools import partial
from types import SimpleNamespace

from agent_process import RealAgent
from controller_process import Controller
from drill_site import Prometheus, SlurmOnHosts
from hosts import SWITCH_ADDRESS, Hosts, address_of
from sandbox import REPOSITORY, Sandbox, wait_for
from ssh_servers import ssh_config, sshd_command

NODES = ["h1", "h2", "h3", "h4"]
STANDBY = "h5"
# Slurm is not told of it, so by itself it would choose h[1-3].
TOPOLOGY = "SwitchName=leaf1 Nodes=h1\nSwitchName=leaf2 Nodes=h[2-4]\nSwitchName=top Switches=leaf[1-2]\n"
POLICY = {"scheduler": "slurm", "enforce": True, "look_every": "1s", "report_every": "1s"}
POLICY |= {"tests": {"at_once": len(NODES)}}
# In place of a power cycle, and as long as the story needs the node to stay out.
POWER_CYCLE = ["sh", "-c", "until [ -e power-cycled ]; do sleep 0.2; done"]
POLICY |= {"repair": {"steps": [{"name": "power-cycle", "command": POWER_CYCLE}]}}
# The hosts share this machine's kernel, so each has a file for its log. An injected line has no date there.
DMESG = """\
#!/bin/sh
log={root}/nodes/$(hostname)/kern.log
[ ! -e "$log" ] || sed "s/ node kernel://; /^[0-9]/!s/^/$(date -ur "$log" +%FT%T,%6N+00:00) /" "$log"
"""
KEPT = [
    "log",
    "jobs",
    "controller/*.log",
    "nodes/*/*.log",
    "standby/ckpt/.backstay/*.log",
    "*.yaml",
    "*.json",
]


class NetworkController(Controller):
    """Its clients need TLS and a token, so ask it with backstay()."""

    listens_on = SWITCH_ADDRESS

    @property
    def url(self):
        return f"https://switch:{self.port}"

    def node(self, name):
        shown = self.backstay("node", "show", name, "--json", check=False)
        return json.loads(shown.stdout) if shown.returncode == 0 else None


class NetworkAgent(RealAgent):
    listens_at = ":9477"


class TwoSites:
    """As a context manager it ends all that runs there, and keeps the logs in the folder `kept`."""

    def __init__(self, kept):
        self.kept, self.sandbox = kept, Sandbox()
        self.root = self.sandbox.root
        self.replica = f"root@{STANDBY}:{self.root}/standby/replica"
        self.checkpoints = self.root / "primary/ckpt"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self._keep_logs()
        finally:
            self.sandbox.close()

    def start(self):
        self.sandbox.env["BACKSTAY_CHAOS_STATE"] = str(self.sandbox.folder("chaos"))
        self.sandbox.env["BACKSTAY_CHAOS_ALLOW"] = str(self.sandbox.write("allow", "workload\n"))
        self.sandbox.env["RCLONE_CONFIG"] = str(self.sandbox.write("rclone.conf", ""))
        self.sandbox.write("bin/dmesg", DMESG.format(root=self.root), 0o755)
        self.sandbox.write("topology.conf", TOPOLOGY)
        self.hosts = Hosts(self.sandbox)
        self.slurm = SlurmOnHosts(self.hosts, NODES)
        self._start_controller()
        self.query = Prometheus(self.sandbox, self._rules(), self._scrapes()).query
        self.hosts.start(STANDBY, "sshd", *sshd_command(self.sandbox, STANDBY, address_of(STANDBY)))
        self.hosts.wait_for_port(STANDBY, 22)

    def _start_controller(self):
        trust = self.root / "trust"
        init = ["controller", "init", "--trust", trust, "--name", "switch", "--agents", ",".join(NODES)]
        self.sandbox.run("backstay", *init)
        as_operator = {
            "BACKSTAY_CA_FILE": f"{trust}/ca.pem",
            "BACKSTAY_TOKEN_FILE": f"{trust}/operator.token",
        }
        self.controller = NetworkController(
            self.root / "controller", POLICY, "--trust", trust, sandbox=self.sandbox, env=as_operator
        )

    def _rules(self):
        return sorted(REPOSITORY.glob("deploy/prometheus/*alerts.yaml"))

    def _scrapes(self):
        def scrape(name, targets, **more):
            return {"job_name": name, "static_configs": [{"targets": targets}], **more}

        trusting = {"scheme": "https", "tls_config": {"ca_file": "trust/ca.pem"}}
        trusting |= {"authorization": {"credentials_file": "trust/reader.token"}}
        return [
            scrape("backstay", [f"{node}:9477" for node in NODES]),
            scrape("backstay-controller", [f"switch:{self.controller.port}"], **trusting),
            scrape("backstay-run", [f"{node}:9479" for node in NODES], honor_labels=True),
            scrape("backstay-replica", ["127.0.0.1:9480"]),
        ]

    def start_agents(self):
        """Returns once each node has been tested and is in service."""
        self.agents = {node: self._start_agent(node) for node in NODES}
        for node in NODES:
            self.wait_until_in_service(node)
        self.slurm.wait_until_idle()

    def _start_agent(self, node):
        trust = ["--ca-file", "trust/ca.pem", "--token-file", f"trust/agents/{node}.token"]
        on_node = SimpleNamespace(enter=partial(self.hosts.enter, node))
        folder = self.root / "nodes" / node
        return NetworkAgent(folder, self.controller.url, node, *trust, gpus=True, sandbox=on_node)

    def wait_until_in_service(self, node):
        def is_back():
            # Slurm shows a node that was just resumed as not responding, until it has heard from it.
            shown = self.controller.node(node) or {}
            return (shown.get("state"), shown.get("scheduler_hold")) == ("healthy", "none")

        wait_for(is_back, f"{node} to be in service", 180)

    def start_replicator(self):
        flags = [
            "--keep=2",
            "--interval=2s",
            "--listen=127.0.0.1:9480",
            "--ssh-config",
            ssh_config(self.sandbox),
        ]
        self.checkpoints.mkdir(parents=True)
        words = ["backstay", "checkpoint", "replicate", self.checkpoints, self.replica, *flags]
        self._replicator = self.sandbox.start_known("replicator", *words)

    def lose_primary(self):
        """Its nodes, its replicator and its storage, with no warning."""
        self.sandbox.signal("replicator", "KILL")
        self._replicator.wait(60)
        self.controller.kill()
        for node in NODES:
            self.hosts.power_off(node)
        shutil.rmtree(self.root / "primary")

    def _keep_logs(self):
        for path in (path for pattern in KEPT for path in self.root.glob(pattern)):
            copy = self.kept / path.relative_to(self.root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
