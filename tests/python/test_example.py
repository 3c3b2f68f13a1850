"""examples/language_model sees the same data on any number of ranks, and resumes exactly."""

import io
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
import torch
from jobs import values_of_ranks

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples/language_model"))
import train
from data import StepSampler

TINY = "--width=16 --layers=1 --context=16 --batch=7 --micro-batch=2 --learning-rate=0.03 --print-every=1"


def batches(ranks, steps, seed=0):
    samplers = [StepSampler(10**6, 7, steps, seed=seed, rank=rank, ranks=ranks) for rank in range(ranks)]
    return [sorted(sum(shares, [])) for shares in zip(*samplers)]


@pytest.mark.parametrize("ranks", [2, 3, 7])
def test_a_step_has_the_same_samples_wherever_the_run_began_and_on_any_number_of_ranks(ranks):
    alone = batches(1, range(1, 9))
    assert len(set(sum(alone, []))) == 8 * 7
    assert batches(ranks, range(4, 9)) == alone[3:]
    assert batches(ranks, range(4, 9), seed=1) != alone[3:]


def test_more_ranks_than_samples_are_refused():
    with pytest.raises(ValueError, match="a batch of 7"):
        batches(8, range(1, 2))


def train_until(rank, runs):
    """For each folder and last step: the losses that were printed, and the checksum."""
    results = []
    for folder, last in runs:
        sys.argv = ["train.py", *TINY.split(), f"--checkpoints={folder}", f"--steps={last}"]
        options = train.parse_options()
        torch.manual_seed(0)
        model = train.LanguageModel(options.context, options.width, options.layers)
        with redirect_stdout(io.StringIO()) as printed:
            train.train(model, train.read_text([]), torch.device("cpu"), options)
        losses = [float(line.split()[-1]) for line in printed.getvalue().splitlines() if " loss " in line]
        results.append((losses, train.checksum(model)))
    return results


def test_it_resumes_bit_for_bit_and_keeps_its_loss_on_fewer_ranks(tmp_path):
    runs = [("whole", 16), ("resumed", 6), ("resumed", 16), ("shrunk", 6)]
    whole, _, resumed, _ = values_of_ranks(3, train_until, [(tmp_path / name, last) for name, last in runs])[
        0
    ]
    losses, weights = whole
    assert losses[-1] < losses[0] - 1
    assert resumed == (losses[6:], weights)
    [(shrunk, _)] = values_of_ranks(2, train_until, [(tmp_path / "shrunk", 16)])[0]
    assert shrunk == pytest.approx(losses[6:], abs=1e-4)
