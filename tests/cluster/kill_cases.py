"""For each kind of fault: something to aim it at, and how to see all that it touches."""

import os
from dataclasses import dataclass, field

from sandbox import REPOSITORY

FOLDER = "/run/kills"
# Every script may use these. It runs in FOLDER.
FUNCTIONS = """
start() { local name=$1; shift; "$@" </dev/null >>log 2>&1 & echo $! >$name.pid; }
rank() { start rank$1 env BACKSTAY_CHAOS=1 RANK=$1 "${@:2}"; }
await() { until eval "$1"; do sleep 0.05; done; }
sleeps() { await "grep -qx sleep /proc/$(<$1.pid)/comm"; }
life() {
  local state=Z
  read -r _ _ state _ 2>/dev/null </proc/$(<$1.pid)/stat || true
  case $state in Z | X) echo gone ;; T) echo stopped ;; *) echo running ;; esac
}
"""


@dataclass
class Case:
    fault: dict
    state: str  # prints what must be as before, the bystanders included
    prepare: str = ""
    # Where it cannot be undone: prints a line for each harm, which must be as before or else as in `whole`.
    harm: str = ""
    whole: tuple = ()
    renew: str = ""  # makes new victims, at the start and after any harm
    tidy: str = ""
    place: str = "sandbox"  # the fixture that it needs
    environment: dict = field(default_factory=dict)
    ends_on_time: bool = False  # even while its holder is kept waiting, so that a brief one may never be seen


def job(name="rank1"):
    return {"workload": {"pid_file": f"{FOLDER}/{name}.pid"}}


BYSTANDER = "rank 0 sleep 9000; sleeps rank0"
VICTIM = "[ -e rank1.pid ] && [ $(life rank1) = running ] || rank 1 sleep 9000; sleeps rank1"


def stopping(**parameters):
    workload = {"workload": job()["workload"] | {"rank": 1}}
    return Case({**workload, **parameters}, "life rank0; life rank1", f"{BYSTANDER}; {VICTIM}")


KILL = Case(job(), "life rank0", BYSTANDER, harm="life rank1", whole=("gone",), renew=VICTIM)
KERNEL_LINE = Case(
    {**job(), "line": "a fault", "log": f"{FOLDER}/kernel", "kill": True},
    "life rank0; head -1 kernel",
    BYSTANDER,
    harm="life rank1; echo $(sed -E '1d; s/ [a-z0-9]{12}]$/ ID]/' kernel)",
    whole=("gone", "a fault [injected by backstay chaos ID]"),
    renew=f"echo earlier >kernel; {VICTIM}",
)
REAL_KERNEL_LINE = Case(
    {"xid": 79, "gpu": "0000:9b:00"},
    "cat /proc/sys/kernel/{tainted,printk}",
    harm="dmesg | grep -c 'NVRM: Xid .*injected by backstay chaos .*]' || true",
    whole=("1",),
    renew="dmesg --clear",
    place="guest",
)

SUBMIT = """scancel --name=$node; sbatch -Q --no-requeue -J $node -w $node -o /dev/null --wrap 'sleep 9000'
    await '[ "$(squeue -h -n $node -o %T)" = RUNNING ]'"""
SLURM_NODE = Case(
    {"scheduler": "slurm", "node": "n1"},
    "scontrol show nodes | grep -oE 'NodeName=\\S+|DOWN|DRAIN|FAIL|Reason=.*'; squeue -h -n n2 -o '%i %T'",
    f"""scontrol update NodeName=n1 AvailableFeatures=backstay-chaos ActiveFeatures=backstay-chaos
        scontrol update NodeName=n3 State=DRAIN Reason=mine; node=n2; {SUBMIT}""",
    harm="squeue -h -n n1 -t running | wc -l",
    whole=("0",),
    renew=f"node=n1; {SUBMIT}",
    tidy="scancel --me",
    place="slurm",
)
NODE_AND_PODS = "kubectl get node/n1 pod/bystander -o jsonpath='{.items[*].spec} {..deletionTimestamp}'"
KUBERNETES_NODE = Case({"scheduler": "kubernetes", "node": "n1"}, NODE_AND_PODS, place="cluster")
POD = Case(
    {"node": "n1", "workload": {"pod": "default/victim"}, "grace": "0s"},
    NODE_AND_PODS,
    harm="echo $(kubectl get pod victim --ignore-not-found -o jsonpath='{.kind} {..deletionTimestamp}')",
    whole=("",),
    renew="""kubectl run victim --image=none -l backstay/chaos=true \\
      --overrides='{"spec": {"nodeName": "n1"}}'""",
    place="cluster",
)

VOLUME = """mkdir volume; mount -t tmpfs -o size=4m none volume
    touch volume/.backstay-chaos; head -c 200000 /dev/urandom >volume/step-1"""
STORAGE = """cat /proc/mounts; grep -hs '^fanotify' /proc/[0-9]*/fdinfo/* || true
    { stat -f -c %a volume; ls -A volume; stat -c '%i %s %a %y' volume/*; cksum volume/*; } 2>&1 || true"""


def storage(**parameters):
    return Case({"folder": f"{FOLDER}/volume", **parameters}, STORAGE, VOLUME, tidy="umount -l volume")


WRITER = Case(
    {"folder": f"{FOLDER}/volume", **job()},
    f"{STORAGE}; life rank0",
    f"{VOLUME}; {BYSTANDER}",
    harm="life rank1",
    whole=("gone",),
    renew="rank 1 sleep 9000 3<>volume/step-1; sleeps rank1",
    tidy="umount -l volume",
)


def command(apply, **parameters):
    undo = ["sh", "-c", "test ! -e away || mv away data"]
    fault = {"apply": ["sh", "-c", apply], "undo": undo, "hits": ["echo", "1"], **parameters}
    return Case(fault, "ls data away 2>/dev/null || true", "touch data")


# It logs as NCCL does, since only a fault with hits has the job started a third time.
NCCL_JOB = """log=$(echo "${NCCL_DEBUG_FILE:-/dev/null}" | tr -d %)
    env | sed -nE 's/^(NCCL_\\w+)=/n:1:1 [0] NCCL INFO \\1 set by environment to /p' >"$log"
    setsid sleep 9000 & exec sleep 9000"""


def nccl(**parameters):
    changed = "grep -ahzs ^NCCL_DEBUG= /proc/$pid/environ"
    state = f"for pid in $(grep -lsx sleep /proc/[0-9]*/comm | cut -d/ -f3); do {changed} || true; done"
    fault = {"workload": {"start": ["sh", "job.sh"]}, **parameters}
    return Case(fault, f"{state}; life rank0", f"{BYSTANDER}; cat >job.sh <<'END'\n{NCCL_JOB}\nEND")


NETWORK = """ip netns add far
    ip link add v0 up type veth peer name v1 netns far
    ip address add 192.0.2.1/24 dev v0; ip -n far address add 192.0.2.2/24 dev v1; ip -n far link set v1 up
    tc qdisc add dev v0 root handle 7: pfifo limit 777
    start peer ip netns exec far perl -MIO::Socket::INET \\
      -e '$server = IO::Socket::INET->new(LocalPort => 7000, Listen => 9); sleep 9000'
    await 'ip netns exec far ss -Hltn | grep -q 7000'
    rank 1 sleep 9000 3<>/dev/tcp/192.0.2.2/7000; sleeps rank1
"""
SITE_RULES = """tc qdisc add dev v0 clsact
    tc filter add dev v0 ingress pref 5 protocol ip u32 match ip src 192.0.2.99 classid :1
    nft add table inet site"""
QUEUES = """tc -batch - <<<$'qdisc show\\nfilter show dev v0 ingress\\nfilter show dev v0 egress'
    cut -d: -f1 /proc/net/dev"""


def traffic(place="sandbox", **parameters):
    rules, ruleset = (SITE_RULES, "nft list ruleset") if place == "sandbox" else ("", "")
    fault = {**job(), "interface": "v0", **parameters}
    tidy = "ip link delete v0; ip netns delete far"
    return Case(fault, f"{QUEUES}\n{ruleset}", NETWORK + rules, tidy=tidy, place=place)


# Two ranks, each with a device open through the shim. They wait for a peer, and so leave the guest its time.
VERBS_JOB = """start job env BACKSTAY_CHAOS=1 LD_PRELOAD=/build/libbackstay-verbs.so bash -c '
      for i in 0 2; do RANK=$i ibv_rc_pingpong -g 0 -d rxe$i -p 1851$i & echo $! >rank$i.pid; done; wait'
    for i in 0 2; do await "ss -Hltn | grep -q :1851$i"; done"""
PROBES = "grep -hs -e prog_tag -e link_type -e map_type /proc/[0-9]*/fdinfo/* || true"
SHIM_EXPIRIES = """for control in $(find /proc/{$(<rank0.pid),$(<rank2.pid)}/fd -lname '*backstay-verbs*'); do
      od -An -j16 -N8 -tu8 $control
    done"""
PORTS = """{ ip -o address show r0; ip route show table all dev r0; ip neigh show nud permanent; } | sort
    cat /proc/sys/net/ipv6/conf/r0/keep_addr_on_down /sys/class/infiniband/*/ports/1/state"""


def rdma(state, **parameters):
    state += "; life rank0; life rank2"
    return Case({**job("job"), **parameters}, state, VERBS_JOB, place="guest", ends_on_time=True)


# Its pages lie on both nodes, and it shares a cpuset with a process that is pinned elsewhere.
PINNED_JOB = """rank 1 taskset -c 0 perl -e '
      $near = "a" x 1e6; system "taskset -pc 2 $$"; $far = "b" x 1e6; system "taskset -pc 0 $$; touch ready";
      sleep 9000'
    rank 0 sleep 9000; await '[ -e ready ]'
    for i in 0 1; do
      cat rank$i.pid >/run/cgroup/job/cgroup.procs; taskset -pc $((1 - i)) $(<rank$i.pid)
    done"""
PLACEMENT = """grep -hs -e anon= -e _allowed_list /proc/{$(<rank0.pid),$(<rank1.pid)}/{numa_maps,status} |
      sed -E 's/ (active|mapmax)=[0-9]+//g'
    echo $(</run/cgroup/job/cpuset.cpus)"""
HOGS = """for hog in $(grep -lsx 1000 /proc/[0-9]*/oom_score_adj); do
      grep -hs bind:.*anon= ${hog%/*}/numa_maps || true
    done"""


def numa(state, **parameters):
    return Case({**job(), **parameters}, state, PINNED_JOB, place="guest")


# The stand-ins for NVIDIA's libraries, a dcgmi that steers them, and the CPU back end as the burn program.
GPU_NODE = f"""mkdir bin; ln -s $(command -v backstay) bin/
    printf 'dcgm 1\\n' >steering; printf 'gpu 0 field_%s\\n' '230 0' '311 2' '150 34' '155 71.5' '112 0' \\
      '409 7' >>steering
    printf '#!/bin/sh\\n%s\\n' 'echo "gpu $6 field_$8 ${{10}}" >>{FOLDER}/steering' >bin/dcgmi
    printf '#!/bin/sh\\nexec %s "$@" --device %s --memory-bytes 33554432\\n' \\
      {REPOSITORY}/build/backstay-burn {min(os.sched_getaffinity(0))} >bin/backstay-burn-cuda
    chmod +x bin/dcgmi bin/backstay-burn-cuda"""
GPUS = """tac steering | sort -s -u -k1,3; grep -hsx backstay-burn /proc/[0-9]*/comm || true"""


def gpu(**parameters):
    environment = {
        "BACKSTAY_STAND_IN": f"{FOLDER}/steering",
        "BACKSTAY_PROGRAMS": f"{FOLDER}/bin",
        "LD_LIBRARY_PATH": f"{REPOSITORY}/build/stand_ins",
        "PATH": f"{FOLDER}/bin:/usr/bin:/bin",
    }
    return Case({"gpu": 0, **parameters}, GPUS, GPU_NODE, environment=environment)


# By kind, and after a colon what sets a second case of that kind apart.
CASES = {
    "workload.kill": KILL,
    "workload.freeze": stopping(),
    "workload.slow": stopping(by="90%"),
    "workload.collective-timeout": stopping(timeout="50ms"),
    "workload.kernel-line": KERNEL_LINE,
    "checkpoint.kill": WRITER,
    "checkpoint.fill": storage(max_size="4MiB"),
    "checkpoint.slow": storage(delay="1ms"),
    "checkpoint.cut": storage(),
    "checkpoint.corrupt": storage(how="truncate"),
    "command": command("mv data away"),
    "command:background": command("mv data away; sleep 9000", background=True),
    "nccl.transport": nccl(disable="p2p"),
    "nccl.algorithm": nccl(algorithm="Tree"),
    "nccl.timeout": nccl(),
    "traffic.loss": traffic(loss="30%"),
    "traffic.partition": traffic(),
    "traffic.bandwidth": traffic(rate="1mbit"),
    "dcgm.xid": gpu(),
    "dcgm.ecc": gpu(),
    "dcgm.thermal": gpu(),
    "dcgm.power": gpu(brake=True),
    "dcgm.nvlink": gpu(),
    "gpu-burn.compute": gpu(),
    "gpu-burn.neighbour": gpu(),
    "gpu-burn.memory": gpu(),
    "gpu-burn.fragment": gpu(share="2%", block="2MiB"),
    "traffic.delay": traffic("guest", delay="10ms"),
    "workload.kernel-line:kmsg": REAL_KERNEL_LINE,
    "rdma.observe": rdma(PROBES),
    "rdma.delay": rdma(SHIM_EXPIRIES, delay="1s"),
    "rdma.fail": rdma(SHIM_EXPIRIES),
    "rdma.flap": rdma(PORTS, port="rxe0/1", down="${DURATION}", baseline="10ms"),
    "rdma.nic-loss": rdma(PORTS, device="rxe0", baseline="10ms"),
    "numa.remote": numa(PLACEMENT, to=1),
    "numa.unpin": numa(PLACEMENT),
    "numa.pressure": numa(HOGS, at_most="16MiB"),
    "numa.load": numa(HOGS, threads=1, size="4MiB"),
    # Last, since their daemons stay.
    "workload.fail-node:slurm": SLURM_NODE,
    "workload.fail-node:kubernetes": KUBERNETES_NODE,
    "workload.delete-pod": POD,
}
