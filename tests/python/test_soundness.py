"""Which checkpoint a load takes: damage, generations, revocation and retention."""

import random
import shutil
import warnings

import pytest
import torch
from backstay import Checkpointer, CheckpointError, CheckpointWarning
from backstay._loader import Loader
from backstay._stored import Stored
from training import files_of, flip_bit, steps_on_disk


def state_at(step):
    return {"weights": torch.full((100_000,), float(step)), "step": step}


def save_steps(folder, *steps, **options):
    with Checkpointer(folder, **options) as ckpt:
        for step in steps:
            ckpt.save(step, state_at(step))


def loaded_step(folder, **options):
    """It fails the test if the load is a wrong one."""
    state = state_at(-1)
    with Checkpointer(folder, read_only=True) as ckpt:
        step = ckpt.load(state, **options)
    assert state["step"] == step and state["weights"].eq(step).all()
    return step


def test_a_hundred_flipped_bits_each_give_a_right_load_and_name_the_file(folder):
    save_steps(folder, 1, 2)
    chance = random.Random(0)
    for _ in range(100):
        path = chance.choice([*files_of(folder, 2), folder / "gen-000001/claim.json"])
        size = path.stat().st_size
        at = chance.choice([chance.randrange(size), size - 1 - chance.randrange(min(size, 5000))])
        flip_bit(path, at)
        with pytest.warns(CheckpointWarning, match=str(path)):
            assert loaded_step(folder) == (2 if path.name == "claim.json" else 1)
        flip_bit(path, at)


@pytest.mark.parametrize("which", [0, 1], ids=["manifest", "part"])
@pytest.mark.parametrize(
    "harm",
    [
        lambda path, older: path.unlink(),
        lambda path, older: path.write_bytes(b""),
        lambda path, older: path.write_bytes(path.read_bytes()[:-1]),
        lambda path, older: shutil.copy(older, path),
        lambda path, older: (path.unlink(), path.mkdir()),
    ],
    ids=["missing", "empty", "cut short", "of another step", "a folder"],
)
def test_a_harmed_file_is_named_and_the_step_before_is_loaded(folder, harm, which):
    save_steps(folder, 1, 2)
    path = files_of(folder, 2)[which]
    harm(path, files_of(folder, 1)[which])
    with pytest.warns(CheckpointWarning, match=str(path)):
        assert loaded_step(folder) == 1


@pytest.mark.filterwarnings("ignore::backstay.CheckpointWarning")
def test_with_none_sound_it_is_an_error_and_a_named_step_has_no_fallback(folder):
    save_steps(folder, 1, 2)
    flip_bit(files_of(folder, 2)[1])
    with pytest.raises(CheckpointError, match="no sound checkpoint"):
        loaded_step(folder, step=2)
    with pytest.raises(CheckpointError, match="no checkpoint of step 3"):
        loaded_step(folder, step=3)
    files_of(folder, 1)[0].unlink()
    with pytest.raises(CheckpointError, match="(?s)no sound checkpoint.*rank-00000.part.*manifest.json"):
        loaded_step(folder)


@pytest.mark.filterwarnings("ignore::backstay.CheckpointWarning")
def test_checkpoints_that_came_late_or_have_gone_are_no_fresh_start(folder, tmp_path):
    save_steps(folder, 1)
    step = files_of(folder, 1)[0].parent
    step.rename(tmp_path / "aside")
    with Checkpointer(folder) as ckpt, pytest.raises(CheckpointError, match="superseded"):
        (tmp_path / "aside").rename(step)
        ckpt.load({})
    with Checkpointer(folder) as ckpt:
        assert ckpt.load({}) == 1
        shutil.rmtree(step)
        with pytest.raises(CheckpointError, match="its checkpoints have gone"):
            ckpt.load({})


def test_a_failure_to_read_that_is_no_damage_costs_no_step(folder):
    save_steps(folder, 1, 2)
    part = files_of(folder, 2)[1]
    part.unlink()
    part.symlink_to(part)
    with pytest.raises(CheckpointError, match="cannot open: Too many levels"):
        loaded_step(folder)


def test_a_folder_that_vanishes_is_no_fresh_start(folder):
    save_steps(folder, 1)
    with Checkpointer(folder) as ckpt:
        shutil.rmtree(folder)
        folder.mkdir()
        with pytest.raises(CheckpointError, match="unmounted"):
            ckpt.load({})
        ckpt.save(2, {})
        with pytest.raises(CheckpointError, match="step 2 was not saved.*unmounted"):
            ckpt.wait()
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("call", ["save", "load", "wait", "close"])
def test_a_failed_write_is_raised_once_by_the_next_call(folder, call):
    with Checkpointer(folder) as ckpt:
        (folder / "gen-000001/step-000000001.partial").touch()
        ckpt.save(1, {})
        with pytest.raises(CheckpointError, match="step 1 was not saved.*Not a directory"):
            getattr(ckpt, call)(*{"save": (2, {}), "load": ({},)}.get(call, ()))
        if call != "close":
            ckpt.save(1, state_at(1))
            assert ckpt.load({}) == 1


def test_the_last_save_is_the_newest_even_at_an_earlier_or_the_same_step(folder):
    with Checkpointer(folder) as ckpt:
        for step, value in [(5, "a"), (9, "b"), (7, "c"), (7, "d")]:
            ckpt.save(step, {"value": value})
            assert (ckpt.load(state := {}), state) == (step, {"value": value})
        assert ckpt.steps() == [5, 9, 7]


def test_a_superseded_writer_fails_and_cannot_take_the_folder_back(folder):
    with Checkpointer(folder) as old:
        old.save(1, state_at(1))
        old.wait()
        with Checkpointer(folder):
            old.save(9, state_at(9))
            with pytest.raises(CheckpointError, match="superseded by generation 2"):
                old.wait()
            with pytest.raises(CheckpointError, match="superseded"):
                old.save(1, state_at(1))
            assert loaded_step(folder) == 1


def test_a_reader_does_not_stop_the_writer(folder):
    with Checkpointer(folder) as writer, Checkpointer(folder, read_only=True) as reader:
        writer.save(1, state_at(1))
        writer.wait()
        assert Checkpointer(folder).load({}) == 1  # not read-only, but gone at once
        writer.save(2, state_at(2))
        writer.wait()
        assert reader.load({}) == 2
        with pytest.raises(CheckpointError, match="read-only"):
            reader.save(3, {})


def test_revoked_steps_are_passed_over_and_redone(folder):
    with Checkpointer(folder) as ckpt:
        for step in (1, 2, 3):
            ckpt.save(step, state_at(step))
        ckpt.revoke(2, "GPU 3 computes wrongly")
        ckpt.save(4, state_at(4))
        with pytest.raises(CheckpointError, match="revoked"):
            ckpt.wait()
        with pytest.raises(CheckpointError, match="revoked"):
            ckpt.save(4, state_at(4))
        with pytest.warns(CheckpointWarning, match="GPU 3 computes wrongly"):
            assert ckpt.load({}) == 1
        ckpt.save(5, state_at(5))
    assert loaded_step(folder) == 5


def test_retention_keeps_the_newest_and_the_milestones(folder):
    save_steps(folder, *range(1, 9), keep=2, keep_every=3)
    assert steps_on_disk(folder) == [3, 6, 7, 8]


def test_retention_does_not_count_what_a_load_found_damaged(folder):
    save_steps(folder, 1, 2)
    flip_bit(files_of(folder, 2)[1])
    with Checkpointer(folder, keep=2) as ckpt, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ckpt.save(ckpt.load({}) + 2, state_at(3))
    assert steps_on_disk(folder) == [1, 2, 3]


@pytest.mark.filterwarnings("error")
def test_a_checkpoint_that_is_removed_just_before_it_is_read_is_no_damage(folder, monkeypatch):
    save_steps(folder, 1)
    read = Loader._read
    monkeypatch.setattr(
        Loader, "_read", lambda *given: (monkeypatch.undo(), save_steps(folder, 2, keep=1), read(*given))[-1]
    )
    assert loaded_step(folder) == 2


def test_retention_leaves_a_checkpoint_that_is_being_read(folder, monkeypatch):
    save_steps(folder, 1)
    fill = Stored.fill
    monkeypatch.setattr(Stored, "fill", lambda *given: (save_steps(folder, 2, 3, keep=1), fill(*given)))
    assert loaded_step(folder) == 1
    assert steps_on_disk(folder) == [1, 3]
    save_steps(folder, 4, keep=1)
    assert steps_on_disk(folder) == [4]
