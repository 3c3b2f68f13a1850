"""Real runs of Lightning: one that is interrupted and started again must equal one that is not."""

import itertools
import os
import signal
import subprocess
import sys

import lightning.pytorch as L
import pytest
import pytorch_lightning
import torch
from adapters import Crash, assert_same, damage, plain, saved_steps, watch_overlap
from backstay import Checkpointer, CheckpointError, CheckpointWarning, Preempted
from backstay.lightning import BackstayCheckpoint
from jobs import die, run_ranks, values_of_ranks
from torch import nn
from torch.utils.data import DataLoader, Dataset, IterableDataset
from torchdata.stateful_dataloader import StatefulDataLoader

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


class Noisy(Dataset):
    """With a batch of 4 and two batches to a step, an epoch has 7 batches and 4 steps."""

    def __len__(self):
        return 28

    def __getitem__(self, index):
        return torch.arange(4.0).add(index).sin() + torch.rand(4) / 10


class Stream(IterableDataset):
    def __iter__(self):
        return (torch.arange(4.0).add(index).sin() for index in range(28))


class ResumableStream(IterableDataset):
    next_index = 0

    def __iter__(self):
        while self.next_index < 28:
            self.next_index += 1
            yield torch.arange(4.0).add(self.next_index).sin()
        self.next_index = 0

    def state_dict(self):
        return {"next": self.next_index}

    def load_state_dict(self, state):
        self.next_index = state["next"]


LOADERS = {
    "shuffled": lambda: DataLoader(Noisy(), 4, shuffle=True),
    "workers": lambda: DataLoader(Noisy(), 4, shuffle=True, num_workers=1, multiprocessing_context="fork"),
    "generator": lambda: DataLoader(Noisy(), 4, shuffle=True, generator=torch.Generator().manual_seed(1)),
    "stream": lambda: DataLoader(Stream(), 4),
    "stateful": lambda: StatefulDataLoader(Noisy(), 4, shuffle=True),
    "stateful stream": lambda: StatefulDataLoader(ResumableStream(), 4),
}


def model_class(package):
    class Model(package.LightningModule):
        def __init__(self, loader="shuffled", extra=None):
            super().__init__()
            self.save_hyperparameters()
            self.net = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.3), nn.Linear(8, 4))
            self.history = []

        def configure_model(self):
            if self.device_mesh is not None:
                from torch.distributed.fsdp import fully_shard

                fully_shard(self.net, mesh=self.device_mesh["data_parallel"])

        def training_step(self, batch, _):
            loss = (self.net(batch) - batch).float().square().mean()
            self.log("loss", loss, on_step=False, on_epoch=True, sync_dist=True)
            return loss

        def validation_step(self, batch, _):
            self.log("val", (self.net(batch) - batch).float().square().mean(), sync_dist=True)

        def on_train_epoch_end(self):
            self.history.append({name: value.item() for name, value in self.trainer.callback_metrics.items()})

        def on_save_checkpoint(self, checkpoint):
            checkpoint["history"] = self.history

        def on_load_checkpoint(self, checkpoint):
            self.history = checkpoint["history"]

        def configure_optimizers(self):
            optimizer = torch.optim.AdamW(self.parameters(), 0.01)
            plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0, threshold=0.9)
            return [optimizer], [
                {"scheduler": torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9), "interval": "step"},
                {"scheduler": plateau, "monitor": "loss"},
            ]

        def train_dataloader(self):
            return LOADERS[self.hparams.loader]()

        def val_dataloader(self):
            return DataLoader(Noisy(), 14)

    return Model


def crash():
    raise Crash


def fit(folder, *, at=None, do=crash, options=None, model=None, package=L, more=(), path=None, **settings):
    """Calls `do` in the first batch after step `at`. Returns the trainer and how many batches it ran."""
    batches = []

    class Interrupt(package.Callback):
        def on_train_batch_start(self, trainer, *_):
            batches.append(trainer.global_step)
            if trainer.global_step == at and batches.count(at) == 1:
                do()

    torch.manual_seed(0)
    module = model_class(package)(**model or {})
    torch.manual_seed(int(os.environ.get("RANK", 0)))
    saver = [BackstayCheckpoint(folder, **{"linger": 0, **(options or {})})] if folder else []
    defaults = {"max_epochs": 3, "accumulate_grad_batches": 2, "enable_checkpointing": bool(folder)}
    trainer = package.Trainer(
        accelerator="cpu",
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        default_root_dir=folder and folder.parent,
        callbacks=[*saver, Interrupt(), *more],
        **{**defaults, **settings},
    )
    trainer.fit(module, ckpt_path=path)
    trainer.batches_run = batches
    return trainer


def outcome(trainer):
    return plain(
        {
            "weights": trainer.lightning_module.state_dict(),
            "optimizer": trainer.optimizers[0].state_dict(),
            "schedulers": [config.scheduler.state_dict() for config in trainer.lr_scheduler_configs],
            "scaler": trainer.precision_plugin.state_dict(),
            "callbacks": [callback.state_dict() for callback in trainer.early_stopping_callbacks],
            "history": trainer.lightning_module.history,
            "steps": (
                trainer.global_step,
                trainer.current_epoch,
                trainer.fit_loop.epoch_loop._batches_that_stepped,
            ),
            "random": torch.get_rng_state(),
        }
    )


def check_resumes(folder, stops, settings=dict):
    expected = outcome(fit(None, **settings()))
    for step in stops:
        with pytest.raises(Crash):
            fit(folder, at=step, options={"every_steps": 1}, **settings())
        assert saved_steps(folder)[-1] == step
    resumed = fit(folder, options={"every_steps": 1}, **settings())
    assert resumed.batches_run[0] == stops[-1]
    assert_same(outcome(resumed), expected)


@pytest.mark.parametrize("loader", LOADERS)
def test_resumes_exactly_within_and_between_epochs(folder, loader):
    check_resumes(folder, [1, 4, 6, 7], lambda: {"model": {"loader": loader}})


@pytest.mark.parametrize(
    "settings",
    [
        lambda: {"max_epochs": -1, "max_steps": 10, "val_check_interval": 2},
        lambda: {"reload_dataloaders_every_n_epochs": 1, "check_val_every_n_epoch": 2},
        lambda: {"plugins": [L.plugins.MixedPrecision("16-mixed", "cpu", scaler())]},
        lambda: {"accumulate_grad_batches": 1, "more": [L.callbacks.GradientAccumulationScheduler({0: 2})]},
        lambda: {"package": pytorch_lightning},
    ],
    ids=["validation within an epoch", "reloaded data", "scaler", "scheduled accumulation", "older name"],
)
def test_resumes_exactly_with(folder, settings):
    check_resumes(folder, [2, 4, 5], settings)


def scaler():
    return torch.amp.GradScaler("cpu", init_scale=4.0, growth_interval=3)


def test_saves_each_epoch_and_writes_nothing_else(folder, monkeypatch):
    overlapped = watch_overlap(monkeypatch)
    trainer = fit(folder)
    assert "model.net.0.weight" in overlapped
    assert saved_steps(folder) == [8, 12]
    assert os.listdir(folder.parent) == [folder.name]
    fresh = model_class(L)()
    with Checkpointer(folder, read_only=True) as checkpointer:
        checkpointer.load({"model": fresh}, strict=False)
    assert_same(plain(fresh.state_dict()), outcome(trainer)["weights"])
    trainer.save_checkpoint(folder.parent / "usual.ckpt")
    assert torch.load(folder.parent / "usual.ckpt", weights_only=False)["global_step"] == 12


@pytest.mark.parametrize(
    "settings",
    [dict, lambda: {"max_steps": 6}, lambda: {"more": [L.callbacks.EarlyStopping("val", 9, patience=1)]}],
    ids=["epochs", "steps", "early stop"],
)
def test_a_finished_run_trains_no_further(folder, settings):
    first, again = (fit(folder, options={"every_steps": 100}, **settings()) for _ in range(2))
    assert again.batches_run == []
    assert_same(outcome(again)["weights"], outcome(first)["weights"])


def test_falls_back_past_damage_and_fails_if_nothing_is_sound(folder, monkeypatch):
    expected = outcome(fit(folder))
    monkeypatch.setattr(torch, "load", None)
    damage(folder, 12)
    with pytest.warns(CheckpointWarning, match="step 12 is passed over"):
        assert_same(outcome(fit(folder)), expected)
    damage(folder, 8, 12)
    with pytest.warns(CheckpointWarning), pytest.raises(CheckpointError, match="no sound checkpoint"):
        fit(folder)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_gives_its_signals_back_after_an_error(folder, number):
    before = signal.getsignal(number)
    with pytest.raises(Crash):
        fit(folder, at=1, options={"on_signal": number})
    assert signal.getsignal(number) == before


def test_saves_and_stops_on_a_signal(folder):
    before = signal.getsignal(signal.SIGTERM)
    try:
        with pytest.raises(Preempted):
            fit(
                folder,
                at=5,
                do=lambda: signal.raise_signal(signal.SIGTERM),
                options={"on_signal": signal.SIGTERM},
            )
    finally:
        signal.signal(signal.SIGTERM, before)
    assert saved_steps(folder) == [4, 6]
    assert_same(outcome(fit(folder)), outcome(fit(None)))


def test_a_ckpt_path_counts_only_for_the_first_start(folder):
    best = L.callbacks.ModelCheckpoint(folder.parent / "usual", monitor="val")
    assert fit(folder.parent / "first", max_epochs=1, more=[best]).checkpoint_callback is best
    assert fit(folder, max_epochs=2, path=best.best_model_path).batches_run[0] == 4
    with pytest.warns(CheckpointWarning, match="is not loaded"):
        assert fit(folder, path=best.best_model_path).batches_run[0] == 8


def test_leaves_out_a_hyper_parameter_that_is_not_plain(folder):
    with pytest.warns(CheckpointWarning, match='"extra" is not a plain value'):
        fit(folder, max_epochs=1, model={"extra": itertools.chain})
    assert saved_steps(folder) == [4]


@pytest.mark.parametrize(
    "finder", [L.callbacks.LearningRateFinder(), L.callbacks.BatchSizeFinder(batch_arg_name="extra")]
)
def test_refuses_a_finder_as_a_callback(folder, finder):
    with pytest.raises(CheckpointError, match=f"does not support {type(finder).__name__}"):
        fit(folder, more=[finder])


SEARCH = {"update_attr": False, "attr_name": "extra"}


def test_resumes_after_a_search_by_tuner(folder, monkeypatch):
    def search_and_fit(trainer, module, **named):
        monkeypatch.undo()
        L.tuner.Tuner(trainer).lr_find(module, num_training=3, **SEARCH)
        trainer.fit(module, **named)

    for epochs, steps in ((1, [4]), (2, [4, 8])):
        monkeypatch.setattr(L.Trainer, "fit", search_and_fit)
        assert fit(folder, max_epochs=epochs).batches_run[0] == steps[-1] - 4
        assert saved_steps(folder) == steps


def test_a_planned_interval_takes_the_place_of_the_save_after_each_epoch(folder):
    fit(folder, options={"node_mtbf": "5200h", "keep": None})
    assert saved_steps(folder) == [12]


def test_saves_nothing_of_a_hooks_search_and_fails_if_that_loses_the_loaded_step(folder):
    class Searches(L.Callback):
        def on_fit_start(self, trainer, module):
            L.callbacks.LearningRateFinder(num_training_steps=3, **SEARCH).lr_find(trainer, module)

    fit(folder, max_epochs=1, more=[Searches()], options={"every_steps": 3, "keep": None})
    with pytest.raises(CheckpointError, match="step 4 was loaded, but training starts at step 0"):
        fit(folder, more=[Searches()])
    assert saved_steps(folder) == [3, 4]


@pytest.mark.parametrize(
    ("place", "every_steps", "saved"),
    [((0, 2), 100, 2), ((0, 2), 1, 1), ((0, 3), 100, 2), ((1, None), 100, 5)],
    ids=["between steps", "after a saved step", "at a step", "before an epoch"],
)
def test_a_stop_within_an_epoch_skips_none_of_it(folder, place, every_steps, saved):
    class Stop(L.Callback):
        def on_train_epoch_start(self, trainer, _):
            trainer.should_stop |= (trainer.current_epoch, None) == place

        def on_train_batch_end(self, trainer, module, outputs, batch, index):
            trainer.should_stop |= (trainer.current_epoch, index) == place

    settings = {"options": {"every_steps": every_steps}, "limit_val_batches": 0, "max_epochs": 2}
    assert fit(folder, more=[Stop()], **settings).global_step == saved_steps(folder)[-1] == saved
    assert_same(outcome(fit(folder, **settings)), outcome(fit(None, **settings)))


def test_early_stopping_between_steps_is_prompt_and_final(folder):
    def run(folder):
        stopping = L.callbacks.EarlyStopping("val", 9, patience=2, check_on_train_epoch_end=False)
        return fit(folder, more=[stopping], val_check_interval=1)

    usual, first, again = run(None), run(folder), run(folder)
    assert usual.batches_run == first.batches_run == [0, 0, 1]
    assert again.batches_run == []
    assert_same(outcome(again)["weights"], outcome(usual)["weights"])


def test_refuses_what_it_cannot_do(folder):
    class DeepSpeedStrategy(L.strategies.SingleDeviceStrategy):
        pass

    with pytest.raises(CheckpointError, match="does not support DeepSpeedStrategy"):
        fit(folder, strategy=DeepSpeedStrategy())
    with pytest.raises(TypeError, match="every_step"):
        BackstayCheckpoint(folder, every_step=1)


def test_importing_backstay_imports_no_framework():
    code = "import backstay, sys; assert not {'lightning', 'transformers', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def as_rank(rank, folder, sharded, at=None):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", TORCHELASTIC_RUN_ID="test")
    strategy = L.strategies.ModelParallelStrategy(2, 1) if sharded else "ddp"
    trainer = fit(folder, at=at, do=die, options={"every_steps": 1}, strategy=strategy, devices=2)
    return outcome(trainer), trainer.batches_run[0]


@pytest.mark.parametrize("sharded", [False, True], ids=["DDP", "FSDP2"])
def test_two_ranks_resume_exactly_after_a_kill_and_load_on_one(folder, sharded):
    if sharded and torch.__version__ < "2.7":
        pytest.skip("this PyTorch's FSDP2 needs a GPU")
    expected = values_of_ranks(2, as_rank, None, sharded)
    endings = run_ranks(2, as_rank, folder, sharded, 4)
    assert -signal.SIGKILL in [ended.status for ended in endings], endings[0].error
    for (resumed, first_step), (uninterrupted, _) in zip(
        values_of_ranks(2, as_rank, folder, sharded), expected
    ):
        assert first_step in (3, 4)
        assert_same(resumed, uninterrupted)
    assert_same(outcome(fit(folder))["weights"], expected[0][0]["weights"])
    damage(folder, 6)
    with pytest.warns(CheckpointWarning) as warned:
        assert fit(folder).batches_run == [5, 5, 6, 6, 7]
    assert "had 4 batches and now has 7" in str([str(one.message) for one in warned])
