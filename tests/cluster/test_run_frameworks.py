"""Ordinary scripts of Hugging Face Trainer and Lightning under `backstay run`, with two ranks."""

import re

import pytest
from run_jobs import events_in
from sandbox import REPOSITORY

# Rank 1 is killed after step 7 and stopped after step 13. There is a checkpoint every 5 steps.
FAULTS = """\
import os, signal, sys, time
from pathlib import Path

WARM = [name for name in ("torch", "transformers", "accelerate", "lightning") if name in sys.modules]
RANK = int(os.environ["RANK"])

def say(text):
    os.write(1, f"\\n{text}\\n".encode())

def after_step(step):
    say(f"rank {RANK} step {step} at {time.time()} warm {','.join(WARM)}")
    time.sleep(0.3)
    fault = {7: signal.SIGKILL, 13: signal.SIGSTOP}.get(step)
    if RANK == 1 and fault and fault.name in sys.argv and not Path(fault.name).exists():
        Path(fault.name).touch()
        say(f"fault {fault.name} at {time.time()}")
        os.kill(os.getpid(), fault)
        time.sleep(60)  # the launcher thaws it for its stack
"""

TRAINER = """\
import faults, os, sys, torch, transformers
from transformers.trainer_utils import get_last_checkpoint

class Faults(transformers.TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        faults.after_step(state.global_step)

transformers.set_seed(0)
data = [{"input_ids": row, "labels": row} for row in torch.randint(32, (256, 8))]
config = transformers.GPT2Config(
    vocab_size=32, n_positions=8, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0
)
args = transformers.TrainingArguments(
    "out", use_cpu=True, report_to=[], disable_tqdm=True, max_steps=16, save_steps=5,
    per_device_train_batch_size=2, gradient_accumulation_steps=2,
)
model = transformers.GPT2LMHeadModel(config)
trainer = transformers.Trainer(model, args, train_dataset=data, callbacks=[Faults])
if trainer.is_world_process_zero():
    faults.say(f"first is {faults.RANK}")
if "adapter" in sys.argv:
    from backstay.huggingface import attach
    attach(trainer).train()
else:
    last = get_last_checkpoint("out") if os.path.isdir("out") and "forgetful" not in sys.argv else None
    trainer.train(resume_from_checkpoint=last)
"""

LIGHTNING = """\
import faults, sys, torch
import lightning as L
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.utilities import rank_zero_only

rank_zero_only(faults.say)(f"first is {faults.RANK}")

class Model(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = torch.nn.Linear(4, 4)

    def training_step(self, batch):
        return (self.net(batch) - batch).square().mean()

    def on_train_batch_end(self, *_):
        faults.after_step(self.global_step)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)  # which does not count its steps

L.seed_everything(0)
if "adapter" in sys.argv:
    from backstay.lightning import BackstayCheckpoint
    saver, last = BackstayCheckpoint("out", every_steps=5), None
else:
    saver = ModelCheckpoint("out", every_n_train_steps=5, save_last=True)
    last = None if "forgetful" in sys.argv else "last"
trainer = L.Trainer(
    accelerator="cpu", devices=2, strategy="ddp", max_steps=16, callbacks=[saver], logger=False,
    enable_progress_bar=False,
)
trainer.fit(Model(), torch.utils.data.DataLoader(torch.randn(256, 4), 2), ckpt_path=last)
"""

pytestmark = pytest.mark.parametrize("script", [TRAINER, LIGHTNING], ids=["trainer", "lightning"])


@pytest.fixture
def run(sandbox, script, request):
    name = re.sub(r"\W", "_", request.node.name)
    sandbox.write(f"{name}/faults.py", FAULTS)
    folder = sandbox.write(f"{name}/train.py", script).parent
    env = {
        "PATH": f"{REPOSITORY / '.venv/bin'}:{sandbox.env['PATH']}",
        "PYTHONPATH": str(REPOSITORY / "python"),
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
    }

    def run(arguments):
        line = f"backstay run --nproc-per-node 2 --max-restarts 2 --events events.jsonl train.py {arguments}"
        said = sandbox.run(*line.split(), cwd=folder, env=env).stdout
        print(*re.findall(r"(?m)^(?:fault|rank 1 step (?:6|11) ).*", said), sep="\n")  # for timing, with -s
        return said, lambda kind, *keys: [
            tuple(event[key] for key in keys) for event in events_in(folder / "events.jsonl", kind)
        ]

    return run


@pytest.mark.parametrize("saver", ["own", "adapter"])
def test_a_killed_and_a_stopped_rank_are_named_and_training_resumes_warm(run, saver):
    said, events = run(f"{saver} SIGKILL SIGSTOP")
    assert events("incident", "kind", "rank") == [("crash", 1), ("frozen", 1)]
    assert events("training", "step", "steps_lost") == [(0, 0), (5, 2), (10, 3)]
    made = [int(step) for step in re.findall(r"rank 1 step (\d+)", said)]
    assert made == [*range(1, 8), *range(6, 14), *range(11, 17)]
    assert re.findall(r"first is (\d)", said) == ["0"] * 3
    assert re.search(r"rank 1 step 16 .* warm torch", said)
    [(steps, step, goodput, seconds)] = events("end", "steps", "step", "goodput", "seconds")
    assert (steps, step) == (21, 16) and 0 < goodput < 1
    assert seconds["training"] > 14 * 0.3 and seconds["redoing"] > 4 * 0.3
    assert not events("warning")


def test_a_script_that_does_not_resume_is_warned_of(run):
    _, events = run("forgetful SIGKILL")
    assert events("training", "step", "steps_lost") == [(0, 0), (0, 7)]
    assert events("warning", "kind") == [("from-scratch",)]
