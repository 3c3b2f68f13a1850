"""A real Slurm of four nodes, with accounting through slurmdbd and MariaDB."""

from contextlib import contextmanager

from sandbox import NODES, REPOSITORY, wait_for

SLURM_CONF = """\
ClusterName=testbed
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={s}/munge.sock,cred_expire=60
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass={s}/munge.sock
StateSaveLocation={s}/state
SlurmdSpoolDir={s}/spool/%n
SlurmctldPidFile={s}/slurmctld.pid
SlurmdPidFile={s}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
Epilog={s}/epilog
ReturnToService=1
KillWait=2
NodeName=n[1-4] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17001-17004] CPUs=8 RealMemory=1000
PartitionName=train Nodes=ALL Default=YES State=UP
"""

SLURMDBD_CONF = """\
AuthType=auth/munge
AuthInfo=socket={s}/munge.sock
DbdHost=localhost
SlurmUser=root
PidFile={s}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""

# The shipped epilog, with each node's stand-in tools if a test has made them.
EPILOG = """\
#!/bin/sh
export BACKSTAY_EPILOG_DIR={saved} PATH={root}/tools/$SLURMD_NODENAME:/usr/bin:/bin
[ -d {root}/tools/$SLURMD_NODENAME ] || exit 0
exec {epilog}
"""


class Slurm:
    def __init__(self, sandbox, conf=SLURM_CONF):
        self.sandbox = sandbox
        self.folder = sandbox.folder("slurm")
        self.saved = sandbox.folder("saved")
        sandbox.env["SLURM_CONF"] = str(sandbox.write("slurm/slurm.conf", conf.format(s=self.folder)))
        epilog = EPILOG.format(saved=self.saved, root=sandbox.root, epilog=REPOSITORY / "deploy/slurm/epilog")
        sandbox.write("slurm/epilog", epilog, 0o755)
        self._start_munge()
        if "slurmdbd" in conf:
            self._start_accounting()
        sandbox.folder("slurm/state")
        self.daemons = {"slurmctld": sandbox.start("slurmctld", "slurmctld", "-D", "-c")}
        sandbox.wait_for_port(6817)
        for node in NODES:
            sandbox.folder(f"slurm/spool/{node}")
            self.daemons[node] = sandbox.start(f"slurmd-{node}", "slurmd", "-D", "-N", node)
        self.wait_until_idle()

    def _start_munge(self):
        s = self.folder
        self.sandbox.run("mungekey", "-c", "-k", s / "munge.key")
        files = f"--key-file={s}/munge.key --socket={s}/munge.sock --pid-file={s}/pid --seed-file={s}/seed"
        self.sandbox.start("munged", "munged", "-F", "-f", *files.split())
        wait_for((s / "munge.sock").exists, "munged")

    def _start_accounting(self):
        data = self.sandbox.folder("slurm/db")
        flags = f"--no-defaults --user=root --datadir={data} --socket={data}/sock --skip-grant-tables"
        flags += " --bind-address=127.0.0.1 --innodb-flush-log-at-trx-commit=0 --innodb-log-file-size=8M"
        # At its start it removes the temporary tables that it finds, those of other sandboxes too.
        flags += f" --tmpdir={self.sandbox.folder('slurm/tmp')}"
        self.sandbox.start("mariadbd", "mariadbd", *flags.split())
        self.sandbox.wait_for_port(3306)
        self.sandbox.write("slurm/slurmdbd.conf", SLURMDBD_CONF.format(s=self.folder), 0o600)
        self.sandbox.start("slurmdbd", "slurmdbd", "-D")
        self.sandbox.wait_for_port(6819)

    def wait_until_idle(self):
        wait_for(lambda: self.sandbox.sh("sinfo -h -t idle -o %D:%t || true") == "4:idle\n", "idle nodes")

    @contextmanager
    def set_down(self, node):
        """Its daemons live on, so it is drained too, or ReturnToService=2 would give it work again."""
        for state in ("DRAIN", "DOWN"):
            self.sandbox.run("scontrol", "update", f"NodeName={node}", f"State={state}", "Reason=lost")
        try:
            yield
        finally:
            self.sandbox.run("scontrol", "update", f"NodeName={node}", "State=RESUME")

    def submit(self, *words, **options):
        """Runs sbatch, and returns the job's id once accounting knows that it has ended."""
        job = self.sandbox.run("sbatch", "--parsable", *words, **options).stdout.strip()
        wait_for(lambda: self._has_ended(job), f"job {job}")
        return job

    def _has_ended(self, job):
        # The record of a short job's start can arrive after that of its end.
        rows = [row.split("|") for row in self.sandbox.sh(f"sacct -nPX -j {job} -o End,WorkDir").splitlines()]
        recorded = rows and all(end != "Unknown" and folder for end, folder in rows)
        return recorded and not self.sandbox.sh("squeue -h")
