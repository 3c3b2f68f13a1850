"""Checkpointer with tensors on a GPU. Started by tests/gpu/run, with a Python that has PyTorch."""

import contextlib
import json
import os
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

LONG_KERNEL_CYCLES = 1_000_000_000  # about half a second


@unittest.skipUnless(torch and torch.cuda.is_available(), "no PyTorch with CUDA; run make python")
class OnTheGpu(unittest.TestCase):
    def setUp(self):
        from backstay import Checkpointer, CheckpointWarning

        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("error", CheckpointWarning)
        self.ckpt = stack.enter_context(Checkpointer(stack.enter_context(tempfile.TemporaryDirectory())))
        layers = [torch.nn.Linear(4096, 4096) for _ in range(8)]
        self.model = torch.nn.Sequential(torch.nn.BatchNorm1d(4096), *layers).cuda()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), fused=True)
        self.state = {"model": self.model, "optimizer": self.optimizer}

    def step(self, delay=False):
        self.optimizer.zero_grad()
        self.model(torch.randn(8, 4096, device="cuda")).square().mean().backward()
        if delay:
            torch.cuda._sleep(LONG_KERNEL_CYCLES)
        self.optimizer.step()

    def numbers(self):
        """Cloned in stream order, with no wait on the host."""
        moments = [tensor for state in self.optimizer.state.values() for tensor in state.values()]
        return [tensor.detach().clone() for tensor in [*self.model.state_dict().values(), *moments]]

    def assert_loads(self, step, expected):
        self.ckpt.load(self.state, step=step)
        torch.testing.assert_close(self.numbers(), expected, rtol=0, atol=0)

    def test_the_staging_memory_is_pinned_reused_and_pinned_anew_when_it_grows(self):
        def staged():
            view = self.ckpt._saver.snapshot.view(0, torch.empty(1))
            self.assertTrue(view.is_pinned())
            return view.data_ptr()

        self.ckpt.save(1, self.state)
        first = staged()
        self.ckpt.save(2, self.state)
        self.assertEqual(staged(), first)
        self.step()
        expected = self.numbers()
        self.ckpt.save(3, self.state)
        staged()
        self.step()
        self.assert_loads(3, expected)

    def check_order(self, optimizer):
        """Each step is still queued when save() is called, and the next is queued straight after it."""
        expected = {}
        for step in range(1, 5):
            self.step(delay=step % 2 == 0)
            expected[step] = self.numbers()
            self.ckpt.save(step, self.state, optimizer=optimizer)
        self.step()
        for step, numbers in expected.items():
            self.assert_loads(step, numbers)

    def test_a_plain_save_comes_after_the_queued_step(self):
        self.check_order(None)

    def test_an_overlapped_copy_comes_between_two_steps_and_buffers_are_exact(self):
        self.check_order(self.optimizer)

    def test_it_does_so_with_no_buffer_whose_copy_would_wait_for_the_stream(self):
        self.state["model"] = self.model = self.model[1:]
        self.state["optimizer"] = self.optimizer = torch.optim.AdamW(self.model.parameters(), fused=True)
        self.check_order(self.optimizer)

    def test_it_does_so_when_training_has_a_stream_of_its_own(self):
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            self.check_order(self.optimizer)

    def test_a_fresh_optimizer_and_the_generator_come_back_on_the_gpu(self):
        from backstay import RandomState

        self.step()
        self.state["random"] = RandomState()
        self.ckpt.save(1, self.state)
        self.step()
        expected = self.numbers()
        self.state["optimizer"] = self.optimizer = torch.optim.AdamW(self.model.parameters(), fused=True)
        self.ckpt.load(self.state)
        self.step()
        torch.testing.assert_close(self.numbers(), expected, rtol=0, atol=0)

    def test_fingerprints_on_the_gpu_are_those_on_the_host(self):
        from backstay._replicas import device_sums

        for tensor in (torch.randn(1 << 20), torch.randn(999, 333).bfloat16().t()):
            self.assertTrue(device_sums(tensor.cuda()).cpu().equal(device_sums(tensor)))

    def test_pauses_are_recorded(self):
        pauses = {"plain": [], "overlapped": []}
        for step in range(8):
            self.step()
            self.ckpt.wait()
            torch.cuda.synchronize()
            start = time.perf_counter()
            self.ckpt.save(step, self.state, optimizer=self.optimizer if step % 2 else None)
            pauses["overlapped" if step % 2 else "plain"].append(time.perf_counter() - start)
        self.assertEqual(self.ckpt.load(self.state), 7)
        RECORDINGS.mkdir(parents=True, exist_ok=True)
        (RECORDINGS / "checkpoint-pauses.json").write_text(json.dumps(pauses))


if __name__ == "__main__":
    unittest.main()
