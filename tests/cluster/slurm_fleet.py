"""A real Slurm of four nodes with GPUs, on two leaf switches, as an operator sees it."""

import os
import re
import signal
import stat
from pathlib import Path

from sandbox import NODES, wait_for
from slurm_cluster import SLURM_CONF, Slurm

WITHOUT_ACCOUNTING = re.sub(r"AccountingStorage.*\n", "", SLURM_CONF)
# A requeued job waits for its credential to expire. A reboot does nothing; see Fleet.boot().
CONF = (
    WITHOUT_ACCOUNTING.replace("cred_expire=60", "cred_expire=15").replace(
        "RealMemory=1000", "RealMemory=1000 Gres=gpu:h100:2 Features=ib,rack-a"
    )
    + "GresTypes=gpu\nTopologyPlugin=topology/tree\nRebootProgram=/bin/true\nResumeTimeout=600\n"
)
TOPOLOGY = "SwitchName=leaf1 Nodes=n[1-2]\nSwitchName=leaf2 Nodes=n[3-4]\nSwitchName=top Switches=leaf[1-2]\n"
# Stands in for Python with PyTorch. It notes how it was started, and waits while the file `slow` exists.
WORKER = """\
#!/bin/sh
echo "$SLURMD_NODENAME $NODE_RANK/$NNODES gpus=$CUDA_VISIBLE_DEVICES $SLURM_JOB_RESERVATION" >>{root}/started
while [ -e {root}/slow ]; do sleep 0.2; done
echo 'backstay-probe {{"event":"joined","backend":"nccl","ranks":[2,2],"hardware":["2 H100","2 H100"]}}'
echo 'backstay-probe {{"event":"payload","collective":"all_reduce",\
"bytes":1048576,"time_s":1,"bus_bytes_s":1e9}}'
echo 'backstay-probe {{"event":"done"}}'
"""


class Fleet(Slurm):
    def __init__(self, sandbox, conf=CONF):
        for number in range(2):
            os.mknod(sandbox.folder("slurm") / f"gpu{number}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        sandbox.write("slurm/gres.conf", f"Name=gpu Type=h100 File={sandbox.root}/slurm/gpu[0-1]\n")
        sandbox.write("slurm/topology.conf", TOPOLOGY)
        self.worker = sandbox.write("worker", WORKER.format(root=sandbox.root), 0o755)
        self.slow = sandbox.root / "slow"
        super().__init__(sandbox, conf)

    def scontrol(self, *words, **options):
        return self.sandbox.run("scontrol", *words, **options).stdout

    def state(self, node):
        return set(re.search(r" State=(\S+)", self.scontrol("show", "node", node))[1].split("+"))

    def reason(self, node):
        found = re.search(r"Reason=(.*) \[", self.scontrol("show", "node", node))
        return found[1] if found else ""

    def features(self, node):
        """The available and the active ones."""
        return tuple(re.findall(r"Features=(.*)", self.scontrol("--all", "show", "node", node)))

    def nodes_given(self, *flags):
        """The nodes on which a job with these flags starts. It is then ended."""
        number = self.start(*flags)
        nodes = self.scontrol("show", "hostnames", self.job(number)["NodeList"]).split()
        self.sandbox.run("scancel", number)
        self.wait_for_job(number, "CANCELLED")
        return nodes

    def drained(self):
        return [node for node in NODES if "DRAIN" in self.state(node)]

    def drain(self, node, reason):
        self.scontrol("update", f"nodename={node}", "state=drain", f"reason={reason}")

    def job(self, number):
        return dict(re.findall(r"(\S+?)=(\S*)", self.scontrol("show", "job", number)))

    def queue(self, *flags, script="sleep 600"):
        return self.sandbox.run(
            "sbatch", "--parsable", "-o/dev/null", *flags, "--wrap", script
        ).stdout.strip()

    def start(self, *flags, **options):
        number = self.queue(*flags, **options)
        self.wait_for_job(number, "RUNNING")
        return number

    def wait_for_job(self, number, state):
        wait_for(lambda: self.job(number)["JobState"] == state, f"job {number} to be {state}")

    def probes_started(self):
        path = self.sandbox.root / "started"
        return sorted(line.split() for line in path.read_text().splitlines()) if path.exists() else []

    def stop_daemon(self, name):
        nsenter = self.daemons[name]
        os.kill(int(Path(f"/proc/{nsenter.pid}/task/{nsenter.pid}/children").read_text()), signal.SIGTERM)
        nsenter.wait(60)

    def start_controller(self):
        self.daemons["slurmctld"] = self.sandbox.start("slurmctld", "slurmctld", "-D")

    def boot(self, node):
        """To Slurm, the node has rebooted."""
        self.stop_daemon(node)
        self.daemons[node] = self.sandbox.start(f"slurmd-{node}", "slurmd", "-D", "-b", "-N", node)

    def reset(self):
        for name in ("slow", "started"):
            (self.sandbox.root / name).unlink(missing_ok=True)
        self.sandbox.run("scancel", "--user=root")
        wait_for(lambda: not self.sandbox.sh("squeue -ah"), "jobs to end")
        for name in re.findall(r"ReservationName=(\S+)", self.scontrol("show", "reservation")):
            self.scontrol("delete", f"reservation={name}")
        for node in NODES:
            self.scontrol("update", f"nodename={node}", "state=resume", check=False)
        self.wait_until_idle()
