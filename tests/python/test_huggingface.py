"""Real runs of Trainer: one that is interrupted and started again must equal one that is not."""

import os
import signal

import pytest
import torch
import transformers
from adapters import Crash, assert_same, damage, plain, saved_steps, watch_overlap
from backstay import Checkpointer, CheckpointError, CheckpointWarning, Preempted
from backstay.huggingface import attach
from jobs import die, keepers_of, run_ranks, values_of_ranks, wait_until
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# With a batch of 4 and two batches to a step, an epoch has 7 batches and 4 steps.
TOKENS = torch.randint(32, (28, 8), generator=torch.Generator().manual_seed(0))
DATA = [{"input_ids": row, "labels": row} for row in TOKENS]


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter(DATA * 4)


def crash():
    raise Crash


class Watch(transformers.TrainerCallback):
    """Calls `do` at the beginning of the step after `at`."""

    def __init__(self, at, do):
        self.at, self.do, self.steps_run, self.total = at, do, [], torch.zeros(())

    def on_step_begin(self, args, state, control, **_):
        self.steps_run.append(state.global_step)
        if state.global_step == self.at:
            self.do()
        self.total += torch.rand(())

    def state_dict(self):
        return {"total": self.total}

    def load_state_dict(self, state):
        self.total = state["total"]


class SavesUpTo(transformers.TrainerCallback):
    def __init__(self, last):
        self.last = last

    def on_step_end(self, args, state, control, **_):
        control.should_save = state.global_step <= self.last


def make(output, *, at=None, do=crash, more=(), data=DATA, layers=1, scaled=False, adapt=None, **settings):
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=32, n_positions=8, n_embd=64, n_layer=layers, n_head=2, bos_token_id=0, eos_token_id=0
    )
    defaults = {
        "per_device_train_batch_size": 4,
        "per_device_eval_batch_size": 4,
        "gradient_accumulation_steps": 2,
        "learning_rate": 0.01,
        "logging_steps": 3,
        "eval_strategy": "epoch",
        "save_steps": 1,
    }
    args = transformers.TrainingArguments(
        str(output), use_cpu=True, report_to=[], disable_tqdm=True, **{**defaults, **settings}
    )
    watch = Watch(at, do)
    model = transformers.GPT2LMHeadModel(config)
    if adapt:
        adapt(model)
    trainer = transformers.Trainer(
        model, args, train_dataset=data, eval_dataset=DATA[:8], callbacks=[watch, *more]
    )
    trainer.watch = watch
    if scaled:  # Accelerate makes one only for a GPU
        trainer.accelerator.scaler = torch.amp.GradScaler("cpu", init_scale=4.0, growth_interval=3)
        trainer.args.max_grad_norm = 0
    torch.manual_seed(args.process_index)
    return trainer


def train(output, *, options=None, resume=None, **settings):
    trainer = attach(make(output, **settings), **{"linger": 0, **(options or {})})
    trainer.train(resume_from_checkpoint=resume)
    return trainer


def train_as_usual(output, **settings):
    trainer = make(output / "usual", **{"save_strategy": "no", **settings})
    trainer.train()
    return trainer


def outcome(trainer):
    logs = trainer.state.log_history[:-1]  # the last is a summary of one start
    return plain(
        {
            "weights": trainer.model.state_dict(),
            "optimizer": trainer.optimizer.state_dict(),
            "scheduler": trainer.lr_scheduler.state_dict(),
            "scaler": trainer.accelerator.scaler and trainer.accelerator.scaler.state_dict(),
            "callback": trainer.watch.total,
            "logs": [{k: v for k, v in log.items() if "second" not in k and "time" not in k} for log in logs],
            "steps": (trainer.state.global_step, trainer.state.epoch, trainer.state.total_flos),
            "random": torch.get_rng_state(),
        }
    )


@pytest.mark.parametrize(
    "settings",
    [{}, {"scaled": True}, {"data": Stream(), "max_steps": 10, "eval_strategy": "steps", "eval_steps": 2}],
    ids=["plain", "scaler", "stream"],
)
def test_resumes_exactly_within_and_between_epochs(tmp_path, settings):
    expected = outcome(train_as_usual(tmp_path, **settings))
    for step in (1, 4, 5, 7):
        with pytest.raises(Crash):
            train(tmp_path, at=step, **settings)
        assert saved_steps(tmp_path / "_backstay")[-1] == step
    resumed = train(tmp_path, **settings)
    assert resumed.watch.steps_run[0] == 7
    assert_same(outcome(resumed), expected)


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({"save_steps": 5}, [5, 10, 12]),
        ({"save_strategy": "epoch", "save_total_limit": 2}, [8, 12]),
        ({"save_strategy": "no", "options": {"every_steps": 7}}, [7, 12]),
    ],
)
def test_saves_on_either_schedule_and_writes_nothing_else(tmp_path, settings, steps):
    trainer = train(tmp_path, **settings)
    assert saved_steps(tmp_path / "_backstay") == steps
    assert os.listdir(tmp_path) == ["_backstay"]
    trainer.save_model()
    assert (tmp_path / "model.safetensors").exists()


def test_copies_weights_and_moments_during_the_next_step(tmp_path, monkeypatch):
    overlapped = watch_overlap(monkeypatch)
    train(tmp_path / "without", max_steps=3, options={"overlap": False})
    assert not overlapped
    train(tmp_path, max_steps=3)
    assert {"model.transformer.wte.weight", "optimizer.state.0.exp_avg"} <= overlapped


def test_a_finished_run_trains_no_further(tmp_path):
    first, again = (train(tmp_path, max_steps=6, save_steps=100) for _ in range(2))
    assert again.watch.steps_run == []
    assert_same(outcome(again), outcome(first))


def test_falls_back_past_damage_and_fails_if_nothing_is_sound(tmp_path, monkeypatch):
    expected = outcome(train(tmp_path, save_steps=7))
    monkeypatch.setattr(torch, "load", None)
    damage(tmp_path / "_backstay", 12)
    with pytest.warns(CheckpointWarning, match="step 12 is passed over"):
        assert_same(outcome(train(tmp_path, save_steps=7)), expected)
    damage(tmp_path / "_backstay", 7, 12)
    with pytest.warns(CheckpointWarning), pytest.raises(CheckpointError, match="no sound checkpoint"):
        train(tmp_path)


def test_saves_and_stops_on_a_signal(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    settings = {"save_strategy": "no", "options": {"on_signal": signal.SIGTERM}}
    try:
        with pytest.raises(Preempted):
            train(tmp_path, at=5, do=lambda: signal.raise_signal(signal.SIGTERM), **settings)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert saved_steps(tmp_path / "_backstay") == [6]


def test_stops_early_and_loads_the_best_model_across_restarts(tmp_path):
    def settings():  # the loss falls, so the first model is the best
        return {
            "more": [transformers.EarlyStoppingCallback(3)],
            "eval_strategy": "steps",
            "eval_steps": 2,
            "save_strategy": "steps",
            "save_steps": 2,
            "save_total_limit": 1,
            "load_best_model_at_end": True,
            "metric_for_best_model": "loss",
            "greater_is_better": True,
        }

    usual = train_as_usual(tmp_path, **settings())
    assert (usual.state.best_global_step, usual.state.global_step) == (2, 8)
    with pytest.raises(Crash):
        train(tmp_path, at=7, **settings())
    for steps in ([6, 7], []):
        resumed = train(tmp_path, **settings())
        assert resumed.watch.steps_run == steps
        assert_same(outcome(resumed)["weights"], outcome(usual)["weights"])


def test_evaluates_on_the_first_start_only(tmp_path):
    def settings():
        stopping = transformers.EarlyStoppingCallback(2)
        return {"more": [stopping], "eval_on_start": True, "metric_for_best_model": "loss", "max_steps": 6}

    with pytest.raises(Crash):
        train(tmp_path, at=5, **settings())
    assert_same(outcome(train(tmp_path, **settings())), outcome(train_as_usual(tmp_path, **settings())))


@pytest.mark.parametrize(("limit", "revokes", "best"), [(2, True, 2), (1, True, None), (1, False, 4)])
def test_never_takes_the_best_model_from_a_revoked_step(tmp_path, limit, revokes, best):
    def run(scores, **more):
        settings = {"eval_strategy": "steps", "eval_steps": 1, "max_steps": 5, "save_total_limit": limit}
        trainer = make(tmp_path, load_best_model_at_end=True, metric_for_best_model="m", **settings, **more)
        trainer.compute_metrics = lambda _: {"m": scores.get(trainer.state.global_step, 0)}
        attach(trainer, linger=0).train()
        return trainer

    with pytest.raises(Crash):  # the best models of steps 3 and 4 are ahead of the checkpoint of step 2
        run({2: 1, 3: 2, 4: 3}, at=4, more=[SavesUpTo(2)])
    if revokes:
        with Checkpointer(tmp_path / "_backstay") as checkpointer:
            checkpointer.revoke(3)
    if best is None:
        with pytest.raises(CheckpointError, match="of step 2, is gone"):
            run({})
        return
    trainer, saved = run({}), {"model": None}
    assert trainer.state.best_global_step == best
    with Checkpointer(tmp_path / "_backstay-best", read_only=True) as checkpointer:
        checkpointer.load(saved, step=best)
    assert_same(outcome(trainer)["weights"], plain(saved["model"]))


def test_saves_what_peft_trains_under_activation_checkpointing(tmp_path):
    def adapt(model):
        model.peft_config = {}
        model.transformer.wpe.requires_grad_(False)
        model.transformer.h[0].mlp = checkpoint_wrapper(model.transformer.h[0].mlp)

    settings = {"adapt": adapt, "max_steps": 3}
    with pytest.raises(Crash):
        train(tmp_path, at=2, **settings)
    resumed, saved = train(tmp_path, **settings), {"model": None}
    assert_same(outcome(resumed), outcome(train_as_usual(tmp_path, **settings)))
    with Checkpointer(tmp_path / "_backstay", read_only=True) as checkpointer:
        checkpointer.load(saved)
    assert resumed.model.state_dict().keys() - saved["model"].keys() == {"transformer.wpe.weight"}


def test_fails_if_training_does_not_start_at_the_loaded_step(tmp_path):
    class Resets(transformers.TrainerCallback):
        def on_train_begin(self, args, state, control, **_):
            state.global_step = 0

    train(tmp_path, max_steps=2)
    with pytest.raises(CheckpointError, match="step 2 was loaded, but training starts at step 0"):
        train(tmp_path, more=[Resets()])
    assert saved_steps(tmp_path / "_backstay") == [1, 2]


def test_a_checkpoint_of_trainers_counts_only_for_the_first_start(tmp_path):
    assert train(tmp_path / "new", resume=True, max_steps=1).watch.steps_run == [0]
    make(tmp_path, max_steps=2).train()
    assert train(tmp_path, resume=True, max_steps=3).watch.steps_run == [2]
    with pytest.warns(CheckpointWarning, match="is not loaded"):
        assert train(tmp_path, resume=str(tmp_path / "checkpoint-1"), max_steps=4).watch.steps_run == [3]


def test_refuses_or_warns_of_what_it_cannot_do(tmp_path):
    class Uploads(transformers.TrainerCallback):
        def on_save(self, *_, **__):
            pass

    with pytest.raises(CheckpointError, match="auto_find_batch_size"):
        attach(make(tmp_path, auto_find_batch_size=True))
    with pytest.raises(CheckpointError, match="hyperparameter_search"):
        attach(make(tmp_path)).train(trial={})
    with pytest.warns(CheckpointWarning, match=r"Uploads.on_save\(\) will find no"):
        train(tmp_path, max_steps=1, more=[Uploads()])
    with pytest.raises(CheckpointError, match="transformer.h.1"):
        train(tmp_path, layers=2)


def join_job(rank):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="0")  # it asks, though the group exists


def train_with_buffer(output, value):
    def adapt(model):
        model.peft_config = {}
        model.register_buffer("own", torch.full([8192], value))

    return train(output, adapt=adapt, max_steps=1, ddp_broadcast_buffers=False).model.own[0].item()


def as_rank_with_buffer(rank, output):
    join_job(rank)
    return train_with_buffer(output, rank + 1.0)


def test_buffers_that_differ_by_rank_load_on_one(tmp_path):
    assert values_of_ranks(2, as_rank_with_buffer, tmp_path) == [1, 2]
    assert train_with_buffer(tmp_path, 0.0) == 1


def as_rank(rank, output, attached, at=None):
    join_job(rank)
    trainer = (train if attached else train_as_usual)(output, at=at, do=die, per_device_train_batch_size=2)
    assert isinstance(trainer.model_wrapped, torch.nn.parallel.DistributedDataParallel)
    return outcome(trainer), trainer.watch.steps_run[0]


def test_two_ranks_resume_exactly_after_a_kill_and_damage_and_load_on_one(tmp_path):
    expected = values_of_ranks(2, as_rank, tmp_path, False)
    endings = run_ranks(2, as_rank, tmp_path, True, 7)
    assert -signal.SIGKILL in [ended.status for ended in endings], endings[0].error
    wait_until(lambda: not keepers_of(tmp_path / "_backstay"))
    newest = saved_steps(tmp_path / "_backstay")[-1]
    damage(tmp_path / "_backstay", newest)
    for (resumed, first_step), (uninterrupted, _) in zip(
        values_of_ranks(2, as_rank, tmp_path, True), expected
    ):
        assert first_step == newest - 1
        assert_same(resumed, uninterrupted)
    assert_same(outcome(train(tmp_path))["weights"], expected[0][0]["weights"])
    with pytest.raises(CheckpointError, match="transformer.h.1"):
        train(tmp_path, layers=2)
