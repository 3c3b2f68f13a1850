"""`backstay run` with workers on GPUs. Started by tests/gpu/run, with a Python that has PyTorch."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.request
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
RECORDINGS = Path(os.environ.get("OUT") or REPOSITORY / "build/gpu-recordings")
TRAINING = Path(__file__).resolve().with_name("launched_training.py")

try:
    import torch
except ImportError:
    torch = None

GPUS = torch.cuda.device_count() if torch else 0
BACKSTAY = [REPOSITORY / "build/backstay", "run"]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
PATIENCE_SECONDS = 180
GPU_SECONDS, DATA_SECONDS = 0.04, 0.03
TOLERANCE = 0.15
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def lines_of(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def gpu_processes():
    """One line for each context. In a container the ids may be the host's, so they are only counted."""
    query = ["nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader"]
    return subprocess.run(query, capture_output=True, text=True, check=True, timeout=60).stdout.splitlines()


def gpu_files_of(pid):
    """The driver opens this one in cuInit()."""
    return [path for path in Path(f"/proc/{pid}/fd").iterdir() if "nvidia-uvm" in str(path.resolve())]


class Job:
    """`flags` are the launcher's, and `arguments` those of launched_training.py."""

    def __init__(self, folder, flags, arguments, launcher, env):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._address = f"127.0.0.1:{free.getsockname()[1]}"
        own = f"--events events.jsonl --metrics {self._address}" if launcher is BACKSTAY else ""
        words = f"--standalone --local-addr 127.0.0.1 {own} {flags}".split()
        env = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": f"{REPOSITORY / 'python'}:{folder / 'site-packages'}",
            "NCCL_SOCKET_IFNAME": "lo",
            **env,
        }
        with (folder / "output").open("w") as output:
            command = [*launcher, *words, TRAINING, *arguments.split()]
            self._process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)

    def output(self):
        return (self.folder / "output").read_text(errors="replace")

    def wait(self, condition, what):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            is_hopeful = self._process.poll() is None and time.monotonic() < deadline
            assert is_hopeful, f"no {what}:\n{self.output()[-4000:]}"
            time.sleep(0.2)
        return result

    def note(self, kind, attempt=0, rank=0):
        def found():
            notes = lines_of(self.folder / "notes.jsonl")
            return [one for one in notes if (one["is"], one["attempt"], one["rank"]) == (kind, attempt, rank)]

        return self.wait(found, f"note {kind} of attempt {attempt}")[0]

    def events(self, kind):
        return [event for event in lines_of(self.folder / "events.jsonl") if event["event"] == kind]

    def event(self, kind):
        return self.wait(lambda: self.events(kind), kind)[0]

    def kill(self, attempt):
        """Its first rank, once that has trained."""
        self.note("trained", attempt)
        os.kill(self.note("began", attempt)["pid"], signal.SIGKILL)

    def page(self):
        with OPENER.open(f"http://{self._address}/metrics", timeout=30) as response:
            return response.read().decode()

    def seconds(self, rank=0):
        """The parts of a step, by name."""
        self.note("trained")
        pattern = rf'(?m)^backstay_run_(step|compute|data|collective)_seconds{{.*rank="{rank}".*}} (\S+)'
        found = self.wait(lambda: re.findall(pattern, self.page()), "timing in the metrics")
        return {part: float(value) for part, value in found}

    def gpu_labels(self):
        self.seconds()
        return dict(re.findall(r'backstay_run_steps_total{.*rank="(\d+)",gpu="(\w*)"', self.page()))

    def templates(self):
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_warm = (process / "comm").read_text() == "backstay-warm\n"
                found += [int(process.name)] if is_warm and (process / "cwd").samefile(self.folder) else []
        return found

    def flight_entries(self, incident, rank):
        path = Path(incident["evidence"]) / f"logs/trace_rank_{rank}.json"
        self.wait(path.exists, path.name)
        return json.loads(path.read_text())["entries"]

    def finish(self):
        (self.folder / "finish").touch()
        assert self._process.wait(PATIENCE_SECONDS) == 0, self.output()[-4000:]
        assert "no longer timed" not in self.output() and "not counted" not in self.output(), self.output()

    def close(self):
        self._process.terminate()
        try:
            self._process.wait(60)
        finally:
            self._process.kill()


@unittest.skipUnless(GPUS, "no PyTorch with CUDA; run make python")
class Launching(unittest.TestCase):
    def start(self, flags="", arguments="", *, launcher=BACKSTAY, package=None, **env):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        if package:  # only an installed one is imported ahead
            (Path(folder.name) / "site-packages").mkdir()
            (Path(folder.name) / "site-packages/eager_package.py").write_text(package)
            arguments += " --package eager_package"
        job = Job(Path(folder.name), flags, arguments, launcher, env)
        self.addCleanup(job.close)
        self.addCleanup(self.record, job)
        return job

    def record(self, job):
        RECORDINGS.mkdir(parents=True, exist_ok=True)
        with (RECORDINGS / "run.log").open("a") as log:
            log.write(f"== {self.id()}\n{job.output()}")

    def assert_near(self, measured, expected):
        self.assertAlmostEqual(measured, expected, delta=TOLERANCE * expected)


class WarmWorkers(Launching):
    def test_the_template_holds_no_gpu_context(self):
        before, job = len(gpu_processes()), self.start("--max-restarts 1")
        job.note("trained")
        self.assertTrue(gpu_files_of(job.note("began")["pid"]))
        self.assertTrue(job.templates(), job.output())
        self.assertEqual([file for pid in job.templates() for file in gpu_files_of(pid)], [])
        self.assertLessEqual(len(gpu_processes()) - before, 1)  # a container may be shown none
        job.finish()

    def test_replacements_are_forks_that_train_alike_and_draw_numbers_of_their_own(self):
        job = self.start("--max-restarts 2")
        job.kill(0)
        job.kill(1)
        self.assertEqual(len({job.note("trained", attempt)["weights"] for attempt in range(3)}), 1)
        beginnings = [job.note("began", attempt) for attempt in range(3)]
        self.assertEqual([one["is_fork"] for one in beginnings], [False, True, True], job.output())
        self.assertEqual(len({tuple(one["drawn"]) for one in beginnings}), 3)
        job.finish()

    def check_restart_with(self, package):
        """The template goes without that package, and the fork imports it."""
        job = self.start("--max-restarts 1", package=package)
        job.note("trained")
        time.sleep(10)  # for the template to try it
        job.kill(0)
        self.assertEqual(job.note("trained", 1)["weights"], job.note("trained")["weights"])
        self.assertTrue(job.note("began", 1)["is_fork"], job.output())
        job.finish()

    def test_a_package_may_make_a_context_when_it_is_imported(self):
        self.check_restart_with("import torch\nONE = torch.ones(1, device='cuda')\n")

    def test_a_package_may_start_the_driver_behind_pytorchs_back(self):
        self.check_restart_with("import ctypes\nassert ctypes.CDLL('libcuda.so.1').cuInit(0) == 0\n")


class TimingByEvents(Launching):
    def timed(self, arguments):
        job = self.start(arguments=f"--gpu-seconds {GPU_SECONDS} {arguments}")
        seconds = job.seconds()
        job.finish()
        return job, seconds

    def test_compute_is_the_gpus_time_while_the_host_runs_ahead(self):
        job, seconds = self.timed("")
        self.assertGreater(job.note("trained")["ahead"], 4)
        self.assert_near(seconds["compute"], GPU_SECONDS)
        self.assert_near(seconds["step"], GPU_SECONDS)

    def test_loading_that_keeps_the_gpu_waiting_is_told_apart(self):
        _, seconds = self.timed(f"--data-seconds {DATA_SECONDS} --steps-ahead 0")
        self.assert_near(seconds["compute"], GPU_SECONDS)
        self.assert_near(seconds["data"], DATA_SECONDS)

    def test_loading_that_the_gpu_does_not_wait_for_costs_nothing(self):
        _, seconds = self.timed(f"--data-seconds {DATA_SECONDS}")
        self.assert_near(seconds["compute"], GPU_SECONDS)
        self.assertLess(seconds["data"], TOLERANCE * DATA_SECONDS)

    def check_weights(self, job, mode):
        plain = self.start(arguments=f"--mode {mode}", launcher=TORCHRUN)
        self.assertEqual(job.note("trained")["weights"], plain.note("trained")["weights"])
        plain.finish()

    def test_a_graph_of_the_backward_pass_is_timed_though_its_first_steps_were_on_a_side_stream(self):
        # The side stream is idle, so marks on it would show the host's time, which is mostly loading.
        job, seconds = self.timed(f"--mode graph --data-seconds {DATA_SECONDS}")
        self.check_weights(job, "graph")
        self.assert_near(seconds["compute"], GPU_SECONDS)

    def test_a_graph_that_holds_the_optimizers_step_is_not_disturbed(self):
        job = self.start(arguments="--mode whole-graph")
        job.finish()
        self.check_weights(job, "whole-graph")

    def test_a_compiled_model_is_timed_and_not_disturbed(self):
        job, seconds = self.timed("--mode compiled")
        self.check_weights(job, "compiled")
        self.assert_near(seconds["compute"], GPU_SECONDS)

    def test_the_label_is_the_gpus_number_on_the_node(self):
        last = os.environ.get("CUDA_VISIBLE_DEVICES", str(GPUS - 1)).split(",")[-1]
        job = self.start(CUDA_VISIBLE_DEVICES=last)
        self.assertEqual(job.gpu_labels(), {"0": last if last.isdigit() else "0"})
        job.finish()


class Hangs(Launching):
    def test_nccls_flight_recorder_is_on_and_is_saved(self):
        job = self.start("--max-restarts 1 --hang-timeout 10s", "--hung-rank 0")
        incident = job.event("incident")
        self.assertEqual(incident["kind"], "hang")
        self.assertRegex(job.flight_entries(incident, 0)[0]["profiling_name"], "^nccl2?:all_reduce$")
        job.note("trained", 1)
        job.finish()


@unittest.skipUnless(GPUS >= 2, "it takes two GPUs")
class TwoGpus(Launching):
    def test_a_slow_rank_is_named_and_its_peer_is_seen_to_wait(self):
        job = self.start("--nproc-per-node 2", f"--gpu-seconds {GPU_SECONDS} --slow-rank 1")
        job.event("straggler")
        self.assert_near(job.seconds(0)["compute"], GPU_SECONDS)
        self.assert_near(job.seconds(1)["compute"], 1.3 * GPU_SECONDS)
        self.assertGreater(job.seconds(0)["collective"], 0.2 * GPU_SECONDS)
        self.assertEqual(len(set(job.gpu_labels().values())), 2)
        job.finish()
        self.assertEqual([event["rank"] for event in job.events("straggler")], [1])

    def test_the_rank_that_did_not_arrive_is_named(self):
        job = self.start("--nproc-per-node 2 --max-restarts 1 --hang-timeout 10s", "--hung-rank 1")
        incident = job.event("incident")
        self.assertEqual((incident["kind"], incident["rank"]), ("hang", 1))
        last = [
            max(one["collective_seq_id"] for one in job.flight_entries(incident, rank)) for rank in (0, 1)
        ]
        self.assertGreater(last[0], last[1])
        job.note("trained", 1)
        job.finish()


if __name__ == "__main__":
    unittest.main()
