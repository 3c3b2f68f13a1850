"""The runner is killed at each step of each kind of fault, and all must then be as it was."""

import json
import shlex
from dataclasses import asdict, replace
from pathlib import Path

import pytest
from guest import booted_guest
from kill_cases import CASES, FOLDER, FUNCTIONS, command
from sandbox import REPOSITORY, wait_for

REPORTER = "stand_ins/libstep_reporter.so"
EVENTS = "\n".join(json.dumps({"schema": "backstay.run/1", "event": one}) for one in ["attempt", "training"])
TWO_NODES = """-smp 3,sockets=3
    -object memory-backend-ram,id=m0,size=512M -numa node,nodeid=0,cpus=0-1,memdev=m0
    -object memory-backend-ram,id=m1,size=512M -numa node,nodeid=1,cpus=2,memdev=m1""".split()
# A program starts five times sooner from the guest's memory, at addresses that qemu has translated before.
COPY_TO_MEMORY = f"""echo 0 >/proc/sys/kernel/randomize_va_space; mkdir -p /run/near/stand_ins
    programs=$(type -P backstay bash cat cut find grep ip od sed sort tc)
    cp $programs $(ldd $programs | grep -o ' /lib/[^ ]*' | sort -u) /build/libbackstay-verbs.so /run/near
    cp /build/{REPORTER} /run/near/stand_ins"""
FROM_MEMORY = "export PATH=/run/near:$PATH LD_LIBRARY_PATH=/run/near"
GUEST = """modprobe -d /kernel ifb numifbs=0
    modprobe -d /kernel -a veth sch_netem sch_ingress cls_u32 act_mirred crc32_generic rdma_rxe ib_uverbs
    mkdir -p /etc/libibverbs.d /run/cgroup; echo 'driver rxe' >/etc/libibverbs.d/rxe.driver
    echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
    for i in 0 2; do
      ip link add r$i up type veth peer name peer$i; ip link set peer$i up
      rdma link add rxe$i type rxe netdev r$i
    done
    ip address add 198.51.100.1/24 dev r0; ip address add 2001:db8::1/64 dev r0
    ip route add default via 198.51.100.9 table 7; ip route add 2001:db8:1::/64 via 2001:db8::9 metric 5
    ip neigh add 198.51.100.9 lladdr 02:00:00:00:00:09 dev r0
    echo 0 >/proc/sys/kernel/numa_balancing
    mount -t cgroup2 none /run/cgroup; echo +cpuset >/run/cgroup/cgroup.subtree_control
    mkdir /run/cgroup/job; echo 0-1 >/run/cgroup/job/cpuset.cpus"""


@pytest.fixture(scope="module")
def guest():
    with booted_guest(*TWO_NODES) as guest:
        guest.sh(f"{COPY_TO_MEMORY}\n{FROM_MEMORY}\n{GUEST}")
        yield guest


@pytest.fixture(scope="module")
def cluster(kubernetes):
    kubernetes.add_nodes("n1", labels={"backstay/chaos": "true"})
    kubernetes.kubectl("taint", "node", "n1", "earlier=1:NoSchedule")
    kubernetes.add_pod("default/bystander", "n1", tolerations=[{"operator": "Exists"}])


def experiment(kind, case):
    """Its measure is a log, so that the runner starts no child by the clock."""
    radius = {"nodes": 1, "processes": 1000, "gpus": 1}
    heat = {"max_temperature": 90, "max_power": 900} if kind.startswith("gpu-burn") else {}
    limits = {"max_duration": "10m", "max_temperature": "none", "max_power": "none", **heat}
    return {
        "steady_state": {"run_log": "events.jsonl", "every": "50ms", "hold": "50ms"},
        "fault": {"kind": kind, "node": "localhost", "duration": "${DURATION}", **case.fault},
        "expect": [{"link": "recovered", "within": "100ms"}],
        "safety": {"blast_radius": radius, "abort": [], **limits},
        "placement": "unchanged",
    }


def files_of(kind, case):
    scripts = {name: FUNCTIONS + getattr(case, name) for name in ["state", "renew"]}
    return {
        "case.json": json.dumps(asdict(case) | scripts),
        "experiment.yaml": json.dumps(experiment(kind, case)),
        "events.jsonl": EVENTS,
        "allow": kind,
        "kill_sweep.py": Path(__file__).with_name("kill_sweep.py").read_text(),
    }


def sweep(sh, build, kind, case):
    """The steps at which the runner was killed."""
    files = "\n".join(f"echo {shlex.quote(text)} >{name}" for name, text in files_of(kind, case).items())
    try:
        sh(f"mkdir {FOLDER}; cd {FOLDER}; mkfifo status\n{files}\n{FUNCTIONS}\n{case.prepare}")
        # In the background, since on busy cores it may take longer than one script may.
        program = f"python3 -S kill_sweep.py {build}/{REPORTER}"
        sh(f"cd {FOLDER}; (set +e; {program}; echo $? >status) </dev/null >result 2>&1 &")
        read_status = f"read -t 60 <>{FOLDER}/status || true; echo -n $REPLY"
        status = wait_for(lambda: sh(read_status), "the sweep", seconds=3600)
        result = sh(f"cat {FOLDER}/result")
        assert status == "0", result
        return json.loads(result)
    finally:
        sh(f"cd {FOLDER}; set +e; kill -9 $(cat *.pid) 2>/dev/null\n{case.tidy}\ncd /; rm -r {FOLDER}")


def sweep_in_sandbox(sandbox, kind, case):
    return sweep(lambda script: sandbox.run("bash", "-ec", script).stdout, REPOSITORY / "build", kind, case)


def sweep_in_guest(guest, kind, case):
    return sweep(lambda script: guest.sh(f"{FROM_MEMORY}\n{script}"), "/run/near", kind, case)


@pytest.mark.parametrize("name", CASES)
def test_a_runner_that_is_killed_at_any_step_leaves_all_as_it_was(request, sandbox, name):
    kind, case = name.partition(":")[0], CASES[name]
    place = request.getfixturevalue(case.place)
    steps = (
        sweep_in_guest(place, kind, case) if case.place == "guest" else sweep_in_sandbox(sandbox, kind, case)
    )
    print(f"{name}: {len(steps)} kills: {steps}")
    # If the product came to use other calls of libc, the reporter would miss them.
    landmarks = ["runner starts hold", "runner sends inject", "holder writes a journal", "holder sends ended"]
    assert {f"the {step} (1)" for step in landmarks} <= set(steps)


def test_every_kind_has_a_case(sandbox):
    kinds = {kind["kind"] for kind in sandbox.json("backstay", "chaos", "list")["kinds"]}
    assert kinds == {name.partition(":")[0] for name in CASES}


def test_the_sweep_finds_an_undo_that_fails_only_without_its_runner(sandbox):
    case = command("mv data away")
    runner = "$(cut -d' ' -f4 /proc/$PPID/stat)"
    undo = ["sh", "-c", f"! grep -qx backstay /proc/{runner}/comm || mv away data"]
    with pytest.raises(AssertionError, match=r"it was\s+data\s+and is\s+away"):
        sweep_in_sandbox(sandbox, "command", replace(case, fault=case.fault | {"undo": undo}))
