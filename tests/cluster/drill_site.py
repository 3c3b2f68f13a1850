"""A whole site for chaos experiments: real Slurm on Hosts, a real Prometheus, and our agents and controller.

Each node has its own network and processes, so a fault reaches it only through Slurm.
"""

import json
import re
import tempfile
from pathlib import Path

from agent_process import RealAgent
from controller_process import Controller
from hosts import SWITCH_ADDRESS, address_of
from run_jobs import TRAINING, events_in
from sandbox import REPOSITORY, wait_for
from slurm_cluster import SLURM_CONF, Slurm

NODES = ["h1", "h2", "h3"]
PROMETHEUS = "http://127.0.0.1:9090"
CONF = re.sub(r"(AccountingStorage|Epilog|NodeName|PartitionName).*\n", "", SLURM_CONF)
CONF = CONF.replace("localhost(127.0.0.1)", f"localhost({SWITCH_ADDRESS})")
CONF = CONF.replace("cred_expire=60", "cred_expire=5")  # for so long a requeued job must wait
NODE = "NodeName={} NodeAddr={} CPUs=8 RealMemory=1000 Features=backstay-chaos\n"
PARTITION = "PartitionName=train Nodes=ALL Default=YES State=UP\n"
POLICY = {"scheduler": "slurm", "enforce": True, "look_every": "1s", "report_every": "1s"}
# The repair never ends, so that the node stays out while the experiment looks.
POLICY |= {
    "tests": {"bootstrap": False},
    "repair": {"steps": [{"name": "wait", "command": ["sleep", "600"]}]},
}

# A site's own measure of the job, which needs nothing of ours. The script logs every fifth step.
EXPORTER = """
import http.server, pathlib, re

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        text = "".join(out.read_text(errors="replace") for out in pathlib.Path("jobs").glob("*/out"))
        steps = 5 * len(re.findall(r"(?m)^step [0-9]+ size 2 ", text))
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(f"training_steps_total {steps}\\n".encode())

http.server.HTTPServer(("127.0.0.1", 9200), Handler).serve_forever()
"""
SITE_RULES = {
    "groups": [
        {"name": "site", "rules": [{"alert": "JobStalled", "expr": "changes(training_steps_total[5s]) == 0"}]}
    ]
}


class SlurmOnHosts(Slurm):
    def __init__(self, hosts, nodes=NODES):
        self.sandbox, self.folder, self.nodes = hosts.sandbox, hosts.sandbox.folder("slurm"), nodes
        lines = "".join(NODE.format(node, address_of(node)) for node in nodes)
        conf = self.sandbox.write("slurm/slurm.conf", CONF.format(s=self.folder) + lines + PARTITION)
        self.sandbox.env["SLURM_CONF"] = str(conf)
        # A host's /sys has no cgroups by which slurmd could tell their version. It uses none.
        self.sandbox.write("slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        self._start_munge()
        self.sandbox.folder("slurm/state")
        self.sandbox.start("slurmctld", "slurmctld", "-D", "-c")
        self.sandbox.wait_for_port(6817)
        for node in nodes:
            self.sandbox.folder(f"slurm/spool/{node}")
            hosts.start(node, f"slurmd-{node}", "slurmd", "-D")
        self.wait_until_idle()

    def wait_until_idle(self):
        idle = f"{len(self.nodes)}:idle\n"
        wait_for(lambda: self.sandbox.sh("sinfo -h -t idle -o %D:%t || true") == idle, "idle nodes")

    def drained(self):
        return self.sandbox.sh("sinfo -hN -t drain -o %N").split()


class Prometheus:
    """At PROMETHEUS in the sandbox. It scrapes and judges each second."""

    def __init__(self, sandbox, rules, scrapes):
        self.sandbox = sandbox
        config = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}}
        config |= {"rule_files": list(map(str, rules)), "scrape_configs": scrapes}
        flags = [f"--config.file={sandbox.write('prometheus.yaml', json.dumps(config))}"]
        flags += ["--storage.tsdb.path=tsdb", "--web.listen-address=127.0.0.1:9090"]
        sandbox.start("prometheus", "prometheus", *flags)
        ready = ["curl", "-fsm20", f"{PROMETHEUS}/-/ready"]
        wait_for(lambda: sandbox.run(*ready, check=False).returncode == 0, "Prometheus")

    def query(self, promql):
        """The series of an instant query, which must be a valid one."""
        words = ["curl", "-sSm60", f"{PROMETHEUS}/api/v1/query", "--data-urlencode", f"query={promql}"]
        answer = json.loads(self.sandbox.run(*words).stdout)
        assert answer["status"] == "success", f"{promql}: {answer['error']}"
        return answer["data"]["result"]


class Training:
    """Two ranks on two nodes, opted in. `launch` is what sbatch is given before the script."""

    script = [TRAINING, "--until", "done", "--step-seconds", "0.005"]
    output_name = "out"

    def __init__(self, hosts, *launch):
        self.sandbox = hosts.sandbox
        self.folder = Path(tempfile.mkdtemp(dir=self.sandbox.folder("jobs")))
        (self.folder / ".backstay-chaos").touch()
        env = hosts.env | {"RANKS_PER_NODE": "1", "BACKSTAY_CHAOS": "yes"}
        flags = ["--parsable", f"-o{self.output_name}", "--open-mode=append", "--gres=none", "-N2"]
        self.id = self.sandbox.run(
            "sbatch", *flags, *launch, *self.script, cwd=self.folder, env=env
        ).stdout.strip()
        self.out = self.folder / self.output_name.replace("%j", self.id)
        self.event_log = self.folder / f"events-{self.id}.jsonl"

    def output(self):
        return self.out.read_text(errors="replace") if self.out.exists() else ""

    def said(self):
        return "\n".join([line for line in self.output().splitlines() if not line.startswith("step ")][-40:])

    def events(self, kind):
        return events_in(self.event_log, kind)

    def shown(self, field):
        return re.search(rf"\b{field}=(\S*)", self.sandbox.sh(f"scontrol show job {self.id}"))[1]

    def wait_for_steps(self):
        since = len(self.output())
        try:
            wait_for(lambda: self.output()[since:].count("step ") >= 4, "steps", 180)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.said()}") from None

    def node_of_rank_1(self):
        return re.findall(r"rank 1 of 2 host (\w+)", self.output())[-1]


class Site:
    def __init__(self, hosts):
        self.hosts, self.sandbox = hosts, hosts.sandbox
        self.sandbox.env["BACKSTAY_CHAOS_STATE"] = str(self.sandbox.folder("chaos"))
        self.sandbox.env["BACKSTAY_CHAOS_ALLOW"] = str(self.sandbox.write("allow", "workload\ntraffic\n"))
        self.slurm = SlurmOnHosts(hosts)
        self.sandbox.start("exporter", "python3", "-c", EXPORTER)
        self._start_prometheus()

    def _start_prometheus(self):
        rules = [self.sandbox.write("site_alerts.yaml", json.dumps(SITE_RULES))]
        rules += [REPOSITORY / f"deploy/prometheus/{name}.yaml" for name in ("alerts", "run_alerts")]
        launchers = [f"{node}:9479" for node in NODES]
        scrapes = [
            {"job_name": "site", "static_configs": [{"targets": ["127.0.0.1:9200"]}]},
            {"job_name": "run", "honor_labels": True, "static_configs": [{"targets": launchers}]},
            {"job_name": "backstay", "file_sd_configs": [{"files": ["agents.json"]}]},
        ]
        self.sandbox.write("agents.json", "[]")
        self.query = Prometheus(self.sandbox, rules, scrapes).query

    def reset(self):
        """Leaves no job, and every node in service."""
        self.sandbox.run("scancel", "--user=root")
        wait_for(lambda: not self.sandbox.sh("squeue -h"), "jobs to end")
        for node in self.slurm.drained():
            self.sandbox.run("scontrol", "update", f"nodename={node}", "state=resume")
        self.slurm.wait_until_idle()

    def controller(self, folder):
        return Controller(folder / "controller", POLICY, sandbox=self.sandbox)

    def agent(self, folder, controller, node):
        """Its series have the label `drill`, which tells them from those of earlier tests."""
        agent = RealAgent(folder / node, controller.url, node, sandbox=self.sandbox)
        target = {"targets": [agent.address], "labels": {"node": node, "drill": folder.name}}
        self.sandbox.write("agents.json", json.dumps([target]))
        wait_for(lambda: self.query(f'backstay_node_status{{drill="{folder.name}"}} == 0'), "a scrape")
        wait_for(lambda: (controller.node(node) or {}).get("scheduler_hold"), f"a look at {node}")
        return agent
