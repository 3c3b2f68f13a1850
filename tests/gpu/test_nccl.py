"""The NCCL path of `backstay probe`, on one machine. Started by tests/gpu/run."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
RECORDINGS = Path(os.environ.get("OUT") or REPOSITORY / "build/gpu-recordings")


def python_with_nccl():
    asking = "import torch; assert torch.cuda.is_available() and torch.distributed.is_nccl_available()"
    for python in [REPOSITORY / ".venv/bin/python", Path(sys.executable)]:
        if python.exists() and subprocess.run([python, "-c", asking], capture_output=True).returncode == 0:
            return python
    raise unittest.SkipTest("no PyTorch with NCCL; run make python")


def probe(name, nodes, launch, *more):
    inventory = RECORDINGS / "probe-hosts.csv"
    inventory.write_text("host,address\na,127.0.0.1\nb,127.0.0.1\n")
    words = ["--hosts", nodes, "--launch", launch, "--inventory", inventory, "--python", python_with_nccl()]
    done = subprocess.run(
        [REPOSITORY / "build/backstay", "probe", "--canary", "--json", *words, *more],
        stdout=subprocess.PIPE,
        timeout=1500,
    )
    (RECORDINGS / f"probe-{name}.json").write_bytes(done.stdout)
    return json.loads(done.stdout)


class Probe(unittest.TestCase):
    def test_all_gpus_of_one_node_pass_gigabytes(self):
        result = probe("one-node", "a", "env NODE={node}")
        self.assertEqual(result["method"], "torch-nccl")
        self.assertEqual([group["end"] for group in result["groups"]], ["measured"], result["summary"])
        self.assertGreaterEqual(max(each["bytes"] for each in result["payloads"]), 1 << 30)
        self.assertTrue(result["nodes"][0]["canary"], result["summary"])

    def test_two_hosts_that_share_a_gpu_repeat_the_loss(self):
        """NCCL takes them for two machines by their ids, and joins them by sockets on loopback."""
        hosts = "env NCCL_HOSTID={node} CUDA_VISIBLE_DEVICES=0 NCCL_IB_DISABLE=1 NCCL_SOCKET_IFNAME=lo"
        result = probe("two-hosts", "a,b", hosts, "--max-bytes", "64M")
        self.assertEqual(result["status"], "healthy", result["summary"])
        losses = [group["canary"]["loss"] for group in result["groups"]]
        self.assertEqual(losses, [losses[0]] * 2)


if __name__ == "__main__":
    RECORDINGS.mkdir(parents=True, exist_ok=True)
    unittest.main()
