"""The faults of `backstay chaos` that need a GPU. Started by tests/gpu/run."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from test_gpu import BACKSTAY, RECORDINGS, gpus, is_idle, started, wait_for
from test_nccl import REPOSITORY, python_with_nccl

ALWAYS_STEADY = {"command": ["echo", "1"], "at_least": 1, "hold": "1s"}
# NCCL takes the two ranks for two machines by their ids, so one GPU is enough.
TWO_RANKS = """
export WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=29611 NCCL_IB_DISABLE=1 NCCL_SOCKET_IFNAME=lo
for rank in 0 1; do RANK=$rank NCCL_HOSTID=host$rank "$@" & done
wait
"""
# It holds a context on the one GPU that it sees.
TENANT = """
import ctypes, time
cuda = ctypes.CDLL("libcuda.so.1")
assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
time.sleep(900)
"""


def run(name, fault, steady_state=ALWAYS_STEADY, celsius=90):
    """The report of an experiment that expects only that the steady state comes back."""
    experiment = {
        "name": name,
        "steady_state": steady_state,
        "fault": {"node": "localhost", "duration": "20s"} | fault,
        "expect": [{"link": "recovered", "within": "5m"}],
        "safety": {
            "blast_radius": {"nodes": 1, "processes": 2, "gpus": 1},
            "max_duration": "5m",
            "max_temperature": celsius,
            "max_power": 2000,
            "abort": [],
        },
        "placement": "unchanged",
    }
    with tempfile.TemporaryDirectory() as name_of_folder:
        folder = Path(name_of_folder)
        (folder / "allow").write_text("dcgm\ngpu-burn\n")
        (folder / "experiment.yaml").write_text(json.dumps(experiment))
        own = {"BACKSTAY_CHAOS_ALLOW": str(folder / "allow"), "BACKSTAY_CHAOS_STATE": str(folder / "state")}
        command = [BACKSTAY, "chaos", "run", folder / "experiment.yaml", "--json"]
        output = subprocess.run(command, env=os.environ | own, stdout=subprocess.PIPE, timeout=900).stdout
    (RECORDINGS / f"chaos-{name}.json").write_bytes(output)
    return json.loads(output)


class Faults(unittest.TestCase):
    def setUp(self):
        self.await_idle()
        self.gpu = max(gpus(), key=lambda gpu: float(gpu["temperature_c"]))

    def await_idle(self):
        wait_for(lambda: all(map(is_idle, gpus())), "the GPUs to be idle")

    def hits_of(self, name, fault, **more):
        report = run(name, fault, **more)
        self.assertEqual((report["verdict"], report["left_behind"]), ("passed", []), report["reason"])
        return report["hits"]

    def burn(self, kind, **parameters):
        """The load's own work, beside one other process."""
        fault = {"kind": f"gpu-burn.{kind}", "gpu": self.gpu["uuid"]} | parameters
        with started(
            sys.executable, "-c", TENANT, env=os.environ | {"CUDA_VISIBLE_DEVICES": self.gpu["uuid"]}
        ):
            wait_for(lambda: not all(map(is_idle, gpus())), "the tenant")
            hits = self.hits_of(parameters.get("program", kind), fault)
        self.await_idle()
        self.assertEqual(hits["count"], 1)
        return int(re.search(r"[\d,]+", hits["detail"])[0].replace(",", ""))

    def test_a_load_on_an_idle_gpu_is_inconclusive(self):
        report = run("idle", {"kind": "gpu-burn.compute", "gpu": self.gpu["uuid"]})
        self.assertEqual((report["verdict"], report["hits"]["count"]), ("inconclusive", 0))

    def test_a_neighbour_does_less_than_a_full_load(self):
        self.assertLess(self.burn("neighbour", busy="25%"), self.burn("compute") / 2)

    def test_memory_is_taken_whole_or_in_every_other_block(self):
        total_mib = int(self.gpu["memory_total_bytes"]) >> 20
        self.assertGreater(self.burn("memory"), 0.85 * total_mib)
        self.assertAlmostEqual(self.burn("fragment") / total_mib, 0.5, delta=0.1)

    @unittest.skipUnless(shutil.which("gpu_burn"), "no gpu_burn on PATH")
    def test_gpu_burn_computes(self):
        self.assertGreater(self.burn("compute", program="gpu_burn"), 0)

    def test_a_gpu_that_warms_past_the_limit_aborts_the_load(self):
        limit = float(self.gpu["temperature_c"]) + 3
        fault = {"kind": "gpu-burn.compute", "gpu": self.gpu["uuid"], "duration": "3m"}
        report = run("thermal-abort", fault, celsius=limit)
        self.assertEqual(report["verdict"], "aborted", report["reason"])
        self.assertGreater(report["fault"]["max_celsius"], limit)
        self.await_idle()

    def test_dcgm_shows_an_injected_temperature(self):
        if (
            not shutil.which("dcgmi")
            or subprocess.run(["dcgmi", "discovery", "-l"], capture_output=True).returncode
        ):
            self.skipTest("no dcgmi, or no host engine")
        # Harmless, so that nothing that watches this machine's engine raises an alarm.
        fault = {"kind": "dcgm.thermal", "gpu": self.gpu["uuid"], "celsius": 11}
        self.assertEqual(self.hits_of("dcgm", fault)["count"], 1)

    def nccl(self, **fault):
        job = [str(python_with_nccl()), str(REPOSITORY / "examples/chaos/jobs/gpu_steps.py"), "${work}/steps"]
        workload = {"start": ["sh", "-c", TWO_RANKS, "sh", *job]}
        steady = {"command": ["cat", "${work}/steps"], "rate": "5s", "at_least": 0.1, "hold": "3s"}
        return run(fault["kind"], fault | {"duration": "45s", "workload": workload}, steady)

    def test_both_ranks_take_nccl_settings(self):
        for fault in [
            {"kind": "nccl.algorithm", "protocol": "Simple"},
            {"kind": "nccl.transport", "disable": "ib"},
        ]:
            report = self.nccl(**fault)
            self.assertEqual(report["verdict"], "passed", report["reason"])
            self.assertEqual(report["hits"]["count"], 2)

    def test_an_infiniband_timeout_hits_no_job_on_sockets(self):
        self.assertEqual(self.nccl(kind="nccl.timeout")["verdict"], "inconclusive")


if __name__ == "__main__":
    RECORDINGS.mkdir(parents=True, exist_ok=True)
    unittest.main()
