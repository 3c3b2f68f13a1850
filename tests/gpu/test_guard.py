"""Guard with tensors on a GPU. Started by tests/gpu/run, with a Python that has PyTorch."""

import json
import os
import statistics
import sys
import tempfile
import time
import unittest
import warnings
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
RECORDINGS = Path(os.environ.get("OUT") or REPOSITORY / "build/gpu-recordings")
sys.path.insert(0, str(REPOSITORY / "python"))

try:
    import torch
except ImportError:
    torch = None

WORDS, WIDTH = 512, 256
BAD_STEP = 8


class Job:
    """Attention's backward pass adds in any order, and dropout draws from the GPU's generator."""

    def __init__(self, *, precision=None, wrap=lambda model: model, guarded=True, attention=True, **options):
        from backstay import Guard

        torch.manual_seed(0)
        layers = [
            torch.nn.TransformerEncoderLayer(WIDTH, 4, batch_first=True) if attention else torch.nn.Dropout()
            for _ in range(2)
        ]
        self.head = torch.nn.Linear(WIDTH, WORDS)
        self.model = wrap(torch.nn.Sequential(torch.nn.Linear(WIDTH, WIDTH), *layers, self.head).cuda())
        self.optimizer = torch.optim.AdamW(self.model.parameters(), fused=True)
        self.scaler = torch.amp.GradScaler("cuda", init_scale=2.0**40, enabled=precision == torch.float16)
        self.guard = Guard(self.model, self.optimizer, scaler=self.scaler, **options) if guarded else None
        self.precision, self.step = precision, 0

    def spoil_once(self, change):
        """The head's gradient, in the first run of BAD_STEP."""
        done = []

        def hook(gradient):
            if self.step == BAD_STEP and not done:
                done.append(gradient.clone())
                change(done[0].view(-1))
                return done[0]
            return None

        self.head.weight.register_hook(hook)

    def train(self, steps):
        for _ in range(steps):
            self.step += 1
            self.one_step(torch.randn(8, 512, WIDTH, device="cuda"))

    def one_step(self, inputs):
        def forward_and_backward():
            with torch.autocast("cuda", self.precision, enabled=self.precision is not None):
                loss = (self.model(inputs)[..., :WIDTH].float() - inputs).square().mean()
            self.scaler.scale(loss).backward()
            return loss

        self.guard.run(self.step, forward_and_backward) if self.guard else forward_and_backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()


def flip_the_highest_exponent_bit(values):
    values.view(torch.int32)[5] ^= 1 << 30


@unittest.skipUnless(torch and torch.cuda.is_available(), "no PyTorch with CUDA; run make python")
class OnTheGpu(unittest.TestCase):
    def assert_names_the_device(self, job):
        from backstay import WrongNumbers

        with self.assertRaises(WrongNumbers) as caught:
            job.train(BAD_STEP)
        error = caught.exception
        self.assertEqual((error.step, error.verdict, error.ranks), (BAD_STEP, "device", [0]))

    def test_a_flip_and_a_nan_are_found(self):
        for change in (flip_the_highest_exponent_bit, lambda values: values[5].fill_(float("nan"))):
            job = Job(precision=torch.bfloat16)
            job.spoil_once(change)
            self.assert_names_the_device(job)

    def test_a_value_made_smaller_is_found_by_a_rerun(self):
        job = Job(rerun_every=4)
        job.spoil_once(lambda values: values[values.abs().argmax()].mul_(0.5))
        self.assert_names_the_device(job)

    def test_kernels_that_add_in_any_order_and_a_scalers_overflows_are_no_fault(self):
        for precision in (None, torch.bfloat16, torch.float16):
            job = Job(precision=precision, rerun_every=1, compare_every=1)
            with warnings.catch_warnings():
                warnings.filterwarnings("error", "backstay")
                job.train(100)
        self.assertLess(job.scaler.get_scale(), 2.0**40)

    def test_reruns_leave_no_trace(self):
        results = []
        for options in ({"guarded": False}, {"rerun_every": 1}):
            job = Job(attention=False, **options)
            job.train(5)
            results.append([*job.model.parameters(), torch.cuda.get_rng_state()])
        torch.testing.assert_close(*results, rtol=0, atol=0)

    def test_a_step_waits_for_the_gpu_once(self):
        job = Job(precision=torch.float16)
        job.train(40)
        self.addCleanup(torch.cuda.set_sync_debug_mode, "default")
        torch.cuda.set_sync_debug_mode("warn")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            job.train(3)
        self.assertEqual(sum("synchronizing" in str(one.message) for one in caught), 3)

    def test_a_checksum_notices_each_bit_of_each_type(self):
        from backstay._guard_measure import checksum

        for kind in (torch.float32, torch.bfloat16, torch.float16, torch.float64):
            values = torch.randn(1 << 20, device="cuda").to(kind)
            before = checksum(values).item()
            self.assertEqual(checksum(values.cpu()).item(), before)
            for bit in range(8 * values.element_size()):
                changed = values.clone()
                changed.view(torch.uint8)[800 + bit // 8] ^= 1 << bit % 8
                self.assertNotEqual(checksum(changed).item(), before)

    def test_under_ddp_with_nccl(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        torch.distributed.init_process_group("nccl", f"file://{scratch.name}/store", rank=0, world_size=1)
        self.addCleanup(torch.distributed.destroy_process_group)
        job = Job(wrap=torch.nn.parallel.DistributedDataParallel)
        job.spoil_once(flip_the_highest_exponent_bit)
        self.assert_names_the_device(job)

    def test_the_cost_is_recorded(self):
        seconds = {}
        for guarded in (False, True):
            job, times = Job(precision=torch.bfloat16, guarded=guarded), []
            for _ in range(50):
                start = time.perf_counter()
                job.train(1)
                torch.cuda.synchronize()
                times.append(time.perf_counter() - start)
            seconds["guarded" if guarded else "plain"] = statistics.median(times)
        RECORDINGS.mkdir(parents=True, exist_ok=True)
        (RECORDINGS / "guard-step-seconds.json").write_text(json.dumps(seconds))
        self.assertLess(seconds["guarded"] - seconds["plain"], 0.05)


if __name__ == "__main__":
    unittest.main()
