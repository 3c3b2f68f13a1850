"""NUMA faults in a guest with two nodes of two CPUs each, on real page placement and real scheduling."""

import re

import pytest
from guest import booted_guest
from sandbox import REPOSITORY, wait_for
from shell_holder import FOLDER, Machine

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


class Sockets(Machine):
    def order(self, code):
        return self.sh(f"echo '{code}' >{FOLDER}/orders; cat {FOLDER}/answers")

    def free_mib(self, node):
        meminfo = self.sh(f"cat /sys/devices/system/node/node{node}/meminfo")
        return int(re.search(r"MemFree: +(\d+)", meminfo)[1]) // 1024

    def affinities(self, pid):
        lines = self.sh(f"grep -H Cpus_allowed_list /proc/{pid}/task/*/status")
        return {int(id): cpus for id, cpus in re.findall(r"(\d+)/status:\S+\s+(\S+)", lines)}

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
    free = guest.free_mib(0)
    fault = guest.inject("numa.pressure", leave="1MiB")
    wait_for(lambda: guest.sh(f"ls {FOLDER}/state/*/{fault.id}/scratch").count("taken"), "the hog")
    assert guest.free_mib(0) < free - 150
    assert len(guest.hogs()) == 1
    guest.order("len(more := filled(45000, None))")
    maps = guest.sh(f"cat /proc/{job}/numa_maps")
    assert sum(map(int, re.findall(r"anon=.* N1=(\d+)", maps))) > 10_000
    assert fault.kill_runner()["hits"] > 10_000
    guest.order("more.close()")
    assert guest.hogs() == []
    wait_for(lambda: guest.free_mib(0) > free - 30, "the memory")
    assert "Out of memory" not in guest.sh("dmesg")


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
    carried = f"cat {FOLDER}/state/*/{fault.id}/scratch/carried 2>/dev/null || echo 0"
    wait_for(lambda: int(guest.sh(carried)) > 32, "two sweeps")
    assert fault.kill_runner()["hits"] > 32
    assert guest.hogs() == []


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


def test_a_job_that_is_not_pinned_is_refused(guest):
    guest.start_job("sleep 600")
    assert "the job is not pinned" in guest.refusal("numa.unpin")
    guest.end_all()


def test_the_example_passes(sandbox):
    example = REPOSITORY / "examples/chaos/numa-unpin.yaml"
    report = sandbox.json("backstay", "chaos", "run", example, env={"BACKSTAY_CHAOS_STATE": "/run/chaos"})
    assert report["verdict"] == "passed"
