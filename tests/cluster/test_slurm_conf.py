"""deploy/slurm/backstay.conf with all of its lines on, and the scripts as shipped, under real Slurm. The
folders that they are installed in are the sandbox's own."""

import re

from sandbox import REPOSITORY, wait_for
from slurm_cluster import SLURM_CONF, Slurm
from stand_ins import XID_79

SHIPPED = REPOSITORY / "deploy/slurm"
INSTALL = f"""
for folder in /etc/slurm /var/spool /usr/local/sbin; do mount -t tmpfs -o mode=755 none $folder; done
install tools/* /usr/local/sbin
install {SHIPPED}/health-check {SHIPPED}/prolog backstay.conf /etc/slurm
install {SHIPPED}/epilog /etc/slurm/backstay-epilog
mkdir /var/spool/backstay
"""
# So that the scripts neither read this machine's kernel log nor write to its syslog.
TOOLS = {
    "backstay": 'exec {0}/bin/backstay "$@" --only kernel --kernel-log {0}/kern.log --state {0}/state/$$',
    "logger": 'echo "$2: $(cat)" >>{0}/said',
    "dmesg": "cat {0}/kern.log",
    "journalctl": "exit 1",
}


def test_slurm_takes_each_line_and_runs_the_scripts_which_drain_nothing(sandbox):
    lines = re.sub(r"^#(?=\w+=)", "", (SHIPPED / "backstay.conf").read_text(), flags=re.M)
    sandbox.write("backstay.conf", lines)
    sandbox.write("slurm/cli_filter.lua", (SHIPPED / "cli_filter.lua").read_text())
    sandbox.write("kern.log", f"[ 1000.000000] {XID_79}\n")
    said = sandbox.write("said", "")
    for name, script in TOOLS.items():
        sandbox.write(f"tools/{name}", f"#!/bin/sh\n{script.format(sandbox.root)}\n")
    sandbox.sh(INSTALL)
    site = "".join(
        line for line in SLURM_CONF.splitlines(True) if not line.startswith(("Accounting", "Epilog"))
    )
    slurm = Slurm(sandbox, site + "Include /etc/slurm/backstay.conf\n")

    taken = sandbox.sh("scontrol show config")
    for key, value in re.findall(r"^(\w+)=(.*)", lines, re.M):
        assert re.search(rf"^{key} += {value}\b", taken, re.M), key
    job = sandbox.sh("sbatch --wait --parsable -w n1 --wrap true").strip()
    wait_for(
        lambda: sandbox.sh(f"find /var/spool/backstay -path '*/job-{job}/n1/run-*/*'"), "the evidence", 60
    )
    for script in ("health-check", "prolog"):
        wait_for(lambda name=script: re.search(f"backstay-{name}: .*the bus", said.read_text()), script, 60)
    slurm.wait_until_idle()
