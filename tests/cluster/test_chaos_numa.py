"""NUMA faults in a guest with two nodes of two CPUs each, on real page placement and real scheduling."""

import json
import re

import pytest
from guest import booted_guest
from sandbox import REPOSITORY, wait_for
from shell_holder import FOLDER, SETTING, HeldFault, Machine

TWO_SOCKETS = """-smp 4,sockets=2,cores=2
    -object memory-backend-ram,id=m0,size=512M -numa node,nodeid=0,cpus=0-1,memdev=m0
    -object memory-backend-ram,id=m1,size=512M -numa node,nodeid=1,cpus=2-3,memdev=m1""".split()
# It obeys lines on a pipe, and answers each in a file. Its buffer has stripes from both nodes.
JOB = f"""
import ctypes, mmap, os, threading, time
PAGES = 4096
def filled(size, cpu_of):
    memory = mmap.mmap(-1, size * 4096, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    for page in range(size):
        if page % 128 == 0 and cpu_of:
            os.sched_setaffinity(0, [cpu_of(page)])
        memory[page * 4096] = 1
    return memory
def placement():
    start = ctypes.addressof(ctypes.c_char.from_buffer(buffer))
    pages = (ctypes.c_long * PAGES)(*range(start, start + PAGES * 4096, 4096))
    nodes = (ctypes.c_int * PAGES)()
    ctypes.CDLL(None).syscall(279, 0, ctypes.c_long(PAGES), pages, None, nodes, 0)  # move_pages
    return "".join(map(str, nodes))
def spin(cpus):
    if cpus:
        os.sched_setaffinity(0, cpus)
    while True:
        sum(range(5000)), time.sleep(0.005)
def thread(*cpus):
    threading.Thread(target=spin, args=[cpus]).start()
def child():
    return os.fork() or spin(())
buffer = filled(PAGES, lambda page: 2 if page // 128 % 4 == 0 else 0)
while True:
    answer = eval(open("{FOLDER}/orders").read())
    open("{FOLDER}/answers", "w").write(str(answer))
"""
# Runs a command whose processes the kernel kills when they call sched_setaffinity.
DIES_AT_AFFINITY = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 203), (0x06, 0, 0, 0x80000000), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
assert ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0  # seccomp
os.execvp(sys.argv[1], sys.argv[1:])
"""


class Sockets(Machine):
    def order(self, code):
        return self.sh(f"echo '{code}' >{FOLDER}/orders; cat {FOLDER}/answers")

    def anonymous_mib(self, node):
        """Unlike what is free, it does not move with the page cache."""
        meminfo = self.sh(f"cat /sys/devices/system/node/node{node}/meminfo")
        return int(re.search(r"AnonPages: +(\d+)", meminfo)[1]) // 1024

    def affinities(self, pid):
        lines = self.sh(f"grep -H Cpus_allowed_list /proc/{pid}/task/*/status")
        return {int(id): cpus for id, cpus in re.findall(r"(\d+)/status:\S+\s+(\S+)", lines)}

    def count(self, fault, name):
        """What the hog has noted under that name; -1 until it has."""
        return int(self.sh(f"cat {FOLDER}/state/*/{fault.id}/scratch/{name} 2>/dev/null || echo -1"))

    def run_load(self, processes):
        """The report of a load on node 1 that names no workload."""
        experiment = {
            "steady_state": {"command": ["echo", "1"], "at_least": 1, "hold": "1s"},
            "fault": {"kind": "numa.load", "node": "localhost", "duration": "20s"}
            | {"numa_node": 1, "threads": 1, "size": "4MiB"},
            "expect": [{"link": "recovered", "within": "60s"}],
            "safety": {"blast_radius": {"nodes": 1, "processes": processes, "gpus": 0}, "max_duration": "1m"}
            | {"max_temperature": "none", "max_power": "none", "abort": []},
            "placement": "unchanged",
        }
        path = self.write("load.yaml", json.dumps(experiment))
        return json.loads(self.sh(f"{SETTING}; backstay chaos run {path} --json 2>/dev/null || true"))

    def hogs(self):
        found = self.sh("grep -lx 1000 /proc/[0-9]*/oom_score_adj 2>/dev/null || true")
        return re.findall(r"\d+", found)


@pytest.fixture(scope="module")
def guest():
    with booted_guest(*TWO_SOCKETS) as guest:
        machine = Sockets(guest.sh)
        # It would move pages by itself.
        guest.sh(f"echo 0 >/proc/sys/kernel/numa_balancing; mkfifo {FOLDER}/orders {FOLDER}/answers")
        machine.write("job.py", JOB)
        yield machine


@pytest.fixture
def job(guest):
    pid = guest.start_job(f"taskset -c 0 python3 -S {FOLDER}/job.py")
    guest.order("0")
    yield pid
    guest.end_all()


def test_each_page_goes_away_and_comes_back_to_its_own_node(guest, job):
    before = guest.order("placement()")
    assert (before.count("0"), before.count("1")) == (3072, 1024)
    fault = guest.inject("numa.remote")
    wait_for(lambda: guest.order("placement()") == "1" * 4096, "the pages to move")
    wait_for(lambda: guest.sh(f"ls {FOLDER}/state/*/{fault.id}/scratch").count("moved"), "their count")
    assert 3072 <= fault.kill_runner()["hits"] < 3072 + 2048
    assert guest.order("placement()") == before
    assert "are 0-1, not 5" in guest.refusal("numa.remote", to=5)


def test_pressure_pushes_the_jobs_new_pages_to_the_other_node(guest, job):
    before = guest.anonymous_mib(0)
    fault = guest.inject("numa.pressure", leave="1MiB")
    wait_for(lambda: guest.sh(f"ls {FOLDER}/state/*/{fault.id}/scratch").count("taken"), "the hog")
    assert guest.anonymous_mib(0) > before + 150
    assert len(guest.hogs()) == 1
    guest.order("len(more := filled(45000, None))")
    maps = guest.sh(f"cat /proc/{job}/numa_maps")
    assert sum(map(int, re.findall(r"anon=.* N1=(\d+)", maps))) > 10_000
    wait_for(lambda: guest.count(fault, "hits") > 10_000, "their count")
    assert 10_000 < fault.kill_runner()["hits"] < 46_000
    guest.order("more.close()")
    assert guest.hogs() == []
    wait_for(lambda: guest.anonymous_mib(0) < before + 30, "the memory")
    assert "Out of memory" not in guest.sh("dmesg")


def test_pressure_does_not_count_the_pages_of_another_process(guest, job):
    def turned_away():
        return int(guest.sh("grep numa_foreign /sys/devices/system/node/node0/vmstat").split()[1])

    fault = guest.inject("numa.pressure", leave="1MiB")
    wait_for(lambda: guest.count(fault, "taken") > 0, "the hog")
    before = turned_away()
    guest.sh("taskset -c 0 dd if=/dev/zero of=/dev/null bs=175M count=1 2>&1")
    assert turned_away() > before + 10_000
    wait_for(lambda: guest.count(fault, "hits") >= 0, "a count")
    assert fault.kill_runner()["hits"] == 0


def test_the_hog_keeps_to_its_bound(guest, job):
    fault = guest.inject("numa.pressure", numa_node=1, leave="1MiB", at_most="16MiB")
    wait_for(lambda: guest.sh(f"ls {FOLDER}/state/*/{fault.id}/scratch").count("taken"), "the hog")
    assert fault.kill_runner()["detail"] == "The hog took 16 MiB of NUMA node 1."
    assert "NUMA node 0 has" in guest.refusal("numa.load", threads=1, size="1GiB")


def test_load_runs_on_one_node_with_memory_from_the_other(guest, job):
    fault = guest.inject("numa.load", threads=1, size="16MiB")
    (hog,) = wait_for(guest.hogs, "the load")
    wait_for(lambda: re.search(r"bind:0 .* N0=4096 ", guest.sh(f"cat /proc/{hog}/numa_maps")), "its memory")
    assert set(guest.affinities(hog).values()) == {"2-3"}
    wait_for(lambda: guest.count(fault, "carried") > 32, "two sweeps")
    assert guest.count(fault, "hits") == 0, "the job is asleep"
    guest.order("thread()")
    wait_for(lambda: guest.count(fault, "hits") == 1, "the job to be counted")
    assert fault.kill_runner()["hits"] == 1
    assert guest.hogs() == []


def test_load_misses_a_busy_job_whose_memory_is_elsewhere(guest):
    guest.start_job("numactl --membind=0 sh -c 'while :; do :; done'")
    try:
        fault = guest.inject("numa.load", numa_node=1, threads=1, size="4MiB")
        assert "there can be no hit" in fault.notes()
        first = wait_for(lambda: max(guest.count(fault, "carried"), 0), "the load")
        wait_for(lambda: guest.count(fault, "carried") > first, "a second count")
        assert fault.kill_runner()["hits"] == 0
    finally:
        guest.end_all()


def test_a_load_is_inconclusive_until_someone_lives_on_the_node(guest):
    report = guest.run_load(processes=0)
    assert (report["verdict"], report["hits"]["count"]) == ("inconclusive", 0), report["reason"]
    assert re.search("rewrote [1-9]", report["hits"]["detail"])
    guest.start("taskset -c 3 sh -c 'while :; do :; done'")
    try:
        report = guest.run_load(processes=1)
        assert (report["verdict"], report["hits"]["count"]) == ("passed", 1), report["reason"]
    finally:
        guest.end_all()


def test_the_blast_radius_counts_those_confined_to_the_node(guest, job):
    def start(*ways):
        pids = [guest.start(f"{way} sleep 600") for way in ways]
        wait_for(lambda: {guest.sh(f"cat /proc/{pid}/comm").strip() for pid in pids} == {"sleep"}, "them")
        return pids

    start("", "taskset -c 1-2", "numactl --membind=1", "numactl --interleave=0,1")
    pinned, bound = start("taskset -c 1", "numactl --membind=0")
    fault = guest.inject("numa.pressure", at_most="8MiB")
    assert f"confined to NUMA node 0: {pinned} (sleep), {bound} (sleep)." in fault.notes()
    fault.kill_runner()
    start(*["taskset -c 0"] * 8)
    for kind, more in [("numa.pressure", {}), ("numa.load", {"size": "4MiB"})]:
        assert "it would strike 11 processes, and the blast radius is 10" in guest.refusal(kind, **more)


CPUSETS = {
    "none": "",
    "v1": """mount -t cgroup -o cpuset none $top
        for folder in outer outer/inner; do
          mkdir $top/$folder; echo 0-1 >$top/$folder/cpuset.mems; echo 0-2 >$top/$folder/cpuset.cpus
        done""",
    "v2": """mount -t cgroup2 none $top
        mkdir -p $top/outer/inner
        until echo +cpuset >$top/cgroup.subtree_control; do sleep 0.2; done
        echo +cpuset >$top/outer/cgroup.subtree_control
        echo 0-2 >$top/outer/cpuset.cpus""",
}


@pytest.fixture(params=CPUSETS)
def bystander(request, guest, job):
    """A process that shares the job's cgroup, if it has one."""
    pid = guest.start("sleep 600")
    top = f"top={FOLDER}/cgroup; mkdir -p $top\n"
    if setup := CPUSETS[request.param]:
        guest.sh(f"""{top}{setup}
            echo 0-1 >$top/outer/inner/cpuset.cpus
            for pid in {job} {pid}; do echo $pid >$top/outer/inner/cgroup.procs; done""")
    guest.sh(f"taskset -pc 0 {job}; taskset -pc 1 {pid}")
    yield pid
    guest.end_all()
    if setup:
        guest.sh(
            f"{top}until rmdir $top/outer/inner; do sleep 0.2; done; rmdir $top/outer; sleep 1; umount $top"
        )


def test_unpinning_frees_every_thread_and_then_pins_each_as_it_was(guest, job, bystander):
    def cpusets():
        return guest.sh(f"cat {FOLDER}/cgroup/outer/{{,inner/}}cpuset.cpus 2>/dev/null || true")

    guest.order("thread(1), thread(0, 1), time.sleep(1)")
    before, sets = guest.affinities(job), cpusets()
    assert sorted(before.values()) == ["0", "0-1", "1"]
    fault = guest.inject("numa.unpin")
    guest.order("thread()")
    child = int(guest.order("child()"))
    try:
        assert set(guest.affinities(job).values()) == {"0-3"} == set(guest.affinities(child).values())
        assert guest.affinities(bystander) == {bystander: "1"}
        processors = f"cat /proc/{{{job},{child}}}/task/*/stat | cut -d' ' -f39"
        wait_for(lambda: {"2", "3"} & set(guest.sh(processors).split()), "a thread on the other socket")
        assert fault.kill_runner()["hits"] >= 1
        after = guest.affinities(job)
        assert after == dict.fromkeys(after, "0") | before and len(after) == 4
        assert guest.affinities(child) == {child: "0"}
        assert (guest.affinities(bystander), cpusets()) == ({bystander: "1"}, sets)
    finally:
        guest.sh(f"kill -9 {child}")


@pytest.mark.parametrize("bystander", ["v1", "v2"], indirect=True)
def test_a_bystander_gets_its_affinity_back_though_the_holder_dies_while_widening(guest, job, bystander):
    HeldFault(guest, "numa.unpin", {"under": f"python3 -S {guest.write('dies.py', DIES_AT_AFFINITY)}"})
    wait_for(lambda: guest.affinities(bystander) == {bystander: "0-3"}, "the bystander to lose its CPU")
    # The guardian has died of the same.
    recover = f"{SETTING}; backstay chaos recover >/dev/null; ls {FOLDER}/state/active"
    wait_for(lambda: not guest.sh(recover).strip(), "the undo")
    assert (guest.affinities(job), guest.affinities(bystander)) == ({job: "0"}, {bystander: "1"})
    assert guest.sh(f"cat {FOLDER}/cgroup/outer/{{,inner/}}cpuset.cpus").split() == ["0-2", "0-1"]


@pytest.mark.parametrize("bystander", ["v2"], indirect=True)
def test_the_undo_bears_a_cpuset_that_someone_has_narrowed(guest, job, bystander):
    guest.order("thread(0, 1), time.sleep(1)")
    fault = guest.inject("numa.unpin")
    # It has none of the first thread's CPUs, and one of the second's.
    guest.sh(f"echo 1-2 >{FOLDER}/cgroup/outer/inner/cpuset.cpus")
    assert fault.kill_runner()["left_behind"] == []
    assert sorted(guest.affinities(job).values()) == ["1", "1-2"]


def test_a_job_that_is_not_pinned_is_refused(guest):
    guest.start_job("sleep 600")
    assert "the job is not pinned" in guest.refusal("numa.unpin")
    guest.end_all()


def test_the_example_passes(sandbox):
    example = REPOSITORY / "examples/chaos/numa-unpin.yaml"
    report = sandbox.json("backstay", "chaos", "run", example, env={"BACKSTAY_CHAOS_STATE": "/run/chaos"})
    assert report["verdict"] == "passed"
