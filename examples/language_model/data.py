"""Bytes of text, in an order that depends on the step alone and never on the number of ranks."""

from __future__ import annotations

import random
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path
from pydoc_data.topics import topics

import torch
from torch.utils.data import DataLoader


def read_text(paths: Sequence[Path]) -> bytes:
    """With no paths, Python's language reference, which comes with Python for help()."""
    if paths:
        return b"\n".join(path.read_bytes() for path in paths)
    return "\n".join(topics[name] for name in sorted(topics)).encode()


class Windows:
    """Item i is the `context` bytes from offset i, and the byte that follows them."""

    def __init__(self, text: bytes, context: int) -> None:
        if len(text) <= context:
            raise ValueError(f"{len(text)} bytes of text are too few for a context of {context}")
        self._text = torch.frombuffer(bytearray(text), dtype=torch.uint8)
        self._context = context

    def __len__(self) -> int:
        return len(self._text) - self._context

    def __getitem__(self, offset: int) -> torch.Tensor:
        return self._text[offset : offset + self._context + 1].long()


class StepSampler:
    """Gives one rank's share of each step's global batch. It has no position that would need saving."""

    def __init__(self, windows: int, batch: int, steps: range, *, seed: int, rank: int, ranks: int) -> None:
        if ranks > batch:
            raise ValueError(f"a batch of {batch} leaves some of {ranks} ranks with nothing to do")
        self._windows, self._batch, self._steps, self._seed = windows, batch, steps, seed
        self._rank, self._ranks = rank, ranks

    def share(self, step: int) -> list[int]:
        # Every rank draws the whole batch. Where it does not divide, the first ranks take one more.
        draw = random.Random(f"{self._seed} {step}")
        return [draw.randrange(self._windows) for _ in range(self._batch)][self._rank :: self._ranks]

    def __iter__(self) -> Iterator[list[int]]:
        return map(self.share, self._steps)

    def __len__(self) -> int:
        return len(self._steps)


def _ignore_sigterm(_worker: int) -> None:
    # A scheduler signals every process, and the trainer needs its data until it has saved.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def loader(windows: Windows, sampler: StepSampler, workers: int) -> DataLoader:
    return DataLoader(windows, batch_sampler=sampler, num_workers=workers, worker_init_fn=_ignore_sigterm)
