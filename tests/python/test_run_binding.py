"""Which cores and memory a worker gets, on written /sys trees with a stand-in for CUDA's driver."""

import os
import subprocess
import sys

import pytest
from backstay._run import list_gpus
from backstay._run.binding import Place, places

# It shows the GPUs on the buses that $BUSES lists, in that order. HIP's calls are of the same shape.
DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
extern "C" {
static bool started;
int cuInit(unsigned) { return (started = getenv("BUSES")) ? 0 : 100; }
int hipGetDeviceCount(int* count) { return *count = (strlen(getenv("BUSES")) + 1) / 3, 0; }
int hipDeviceGetPCIBusId(char* text, int size, int index) {
  return snprintf(text, size, "0000:%.2s:00.0", getenv("BUSES") + 3 * index), 0;
}
int cuDeviceGetCount(int* count) { return started ? hipGetDeviceCount(count) : 3; }
int cuDeviceGet(int* device, int index) { return *device = index + 100, 0; }
int cuDeviceGetPCIBusId(char* text, int size, int device) {
  return hipDeviceGetPCIBusId(text, size, device - 100);
}
}
"""
HOMES = {"1a": 0, "2a": 0, "9b": 1, "ab": 1, "ff": -1}
LOW, HIGH = tuple(range(16)), tuple(range(16, 32))


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    subprocess.run(
        ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", library], input=DRIVER.encode(), check=True
    )
    return library


@pytest.fixture
def machine(tmp_path, driver, monkeypatch):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")

    def make(buses="1A 2A 9B AB", allowed="0-31", memory="0-3", cores=("0-15", "16-31", "", "")):
        monkeypatch.setenv("LD_LIBRARY_PATH", str(driver.parent))
        monkeypatch.setenv("BUSES", buses) if buses else monkeypatch.delenv("BUSES", raising=False)
        write("proc/self/status", f"Cpus_allowed_list:\t{allowed}\nMems_allowed_list:\t{memory}")
        for name in ("online", "has_memory"):
            write(f"sys/devices/system/node/{name}", "0-3")
        for node, distances in enumerate(["10 32 20 40", "32 10 40 20", "20 40 10 50", "40 20 50 10"]):
            write(f"sys/devices/system/node/node{node}/cpulist", cores[node])
            write(f"sys/devices/system/node/node{node}/distance", distances)
        for bus, node in HOMES.items():
            write(f"sys/bus/pci/devices/0000:{bus}:00.0/numa_node", node)
        return tmp_path

    return make


def test_ranks_follow_the_order_of_the_driver(machine):
    assert places([0, 1], 1, machine("9B 1A")) == {
        0: Place(HIGH, 1, "0000:9b:00.0"),
        1: Place(LOW, 0, "0000:1a:00.0"),
    }
    with open("/proc/self/maps") as maps:
        assert str(os.environ["LD_LIBRARY_PATH"]) not in maps.read()


def test_a_task_for_each_gpu_is_bound_whether_it_sees_all_or_its_own(machine):
    assert places([2], 4, machine()) == {2: Place(HIGH, 1, "0000:9b:00.0")}
    assert places([2], 4, machine("AB")) == {2: Place(HIGH, 1, "0000:ab:00.0")}


def test_only_what_the_job_was_given_is_used(machine):
    found = places([0, 1], 1, machine("1A 9B", allowed="4-7,20,22-24", memory="0,2-3"))
    assert found[0] == Place((4, 5, 6, 7), 0, "0000:1a:00.0")
    assert found[1] == Place((20, 22, 23, 24), 3, "0000:9b:00.0")


@pytest.mark.parametrize(
    ("ranks", "how", "bound"),
    [
        pytest.param(4, {"buses": ""}, [], id="no GPU"),
        pytest.param(4, {"cores": ("0-31", "", "", "")}, [], id="one node with cores"),
        pytest.param(2, {"buses": "FF 9B"}, [1], id="the firmware does not say"),
        pytest.param(4, {"allowed": "0-15"}, [0, 1], id="no near core"),
        pytest.param(4, {"allowed": "0-18"}, [0, 1], id="too few near cores"),
        pytest.param(3, {"buses": "1A 9B"}, [0, 1], id="more ranks than GPUs"),
        pytest.param(1, {}, [], id="a lone worker with GPUs on both nodes"),
        pytest.param(1, {"buses": "9B AB"}, [0], id="a lone worker with GPUs on one"),
    ],
)
def test_ranks_that_gain_nothing_are_left_out(machine, ranks, how, bound):
    assert list(places(range(ranks), 1, machine(**how))) == bound


def test_a_machine_that_shows_nothing_binds_nothing(tmp_path):
    assert places([0, 1], 1, tmp_path) == {}


def test_a_build_for_rocm_asks_its_own_hip(driver, tmp_path, monkeypatch):
    (tmp_path / "libtorch_hip.so").touch()
    (tmp_path / "libamdhip64.so").symlink_to(driver)
    monkeypatch.setenv("BUSES", "9b 1a")
    words = [sys.executable, list_gpus.__file__, tmp_path]
    assert subprocess.check_output(words, text=True).split() == ["0000:9b:00.0", "0000:1a:00.0"]


def after(statements):
    """The cores of a process, those of a thread that it had before, and its memory policy."""
    script = f"""
import os, threading
from backstay._worker.bind import bind
earlier = threading.Thread(target=threading.Event().wait, daemon=True)
earlier.start()
{statements}
policy = open("/proc/self/numa_maps").read().split()[1]
print((os.sched_getaffinity(0), os.sched_getaffinity(earlier.native_id), policy))
"""
    return eval(subprocess.check_output([sys.executable, "-c", script]))


def test_bind_holds_for_every_thread_and_prefers_the_memory():
    core = max(os.sched_getaffinity(0))
    assert after(f"bind([{core}], 0)") == ({core}, {core}, "prefer:0")


@pytest.mark.parametrize("wrong", ["[100000], 1000", "[], -1", "[-1], 5000"])
def test_what_cannot_be_had_changes_nothing(wrong):
    assert after(f"bind({wrong})") == after("")


def test_a_memory_policy_of_the_users_stays():
    set_policy = {"x86_64": 238, "aarch64": 237}[os.uname().machine]
    interleave = f"from ctypes import *; CDLL(None).syscall({set_policy}, 3, byref(c_ulong(1)), c_ulong(64))"
    assert after(f"{interleave}; bind([], 0)")[2] == "interleave:0"
