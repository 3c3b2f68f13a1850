"""A Checkpointer in a program: bad arguments, wrong folders, and the program's end."""

import math
import os
import shutil
import subprocess
import sys

import pytest
import torch
from backstay import Checkpointer, CheckpointError, CheckpointWarning
from training import files_of, reloaded


@pytest.mark.parametrize(
    "options",
    [{"keep": 0}, {"keep": 1.5}, {"keep_every": 5}, {"timeout": "1m"}, {"timeout": math.nan}, {"grace": 5}],
)
def test_a_bad_argument_is_named_before_anything_is_made(folder, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Checkpointer(folder, **options)
    assert not folder.exists()


def test_misuse_is_named(folder, monkeypatch):
    with Checkpointer(folder) as ckpt:
        with pytest.raises(TypeError, match="step must be a whole number, not a dict"):
            ckpt.save({}, 1)
        with pytest.raises(ValueError, match="needs every_steps"):
            ckpt.maybe_save(1, {})
        ckpt.save(torch.tensor(3), {})
    with pytest.raises(CheckpointError, match="closed"):
        ckpt.save(4, {})
    with pytest.raises(ValueError, match="inside a folder of checkpoints"):
        Checkpointer(files_of(folder, 3)[0].parent)
    with pytest.raises(ValueError, match="replicate"):
        Checkpointer("s3://bucket/run")
    with pytest.raises(CheckpointError, match="not a folder"):
        Checkpointer(__file__)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(CheckpointError, match="after init_process_group"):
        Checkpointer(folder)


def test_checkpoints_of_another_kind_are_not_passed_over_in_silence(folder):
    folder.mkdir()
    torch.save({}, folder / "step_100.pt")
    with Checkpointer(folder) as ckpt, pytest.warns(CheckpointWarning, match="step_100.pt"):
        assert ckpt.load({}) is None


def test_a_wrong_folder_is_not_taken_for_a_first_start(folder, tmp_path):
    reloaded(folder, {}, {})
    with pytest.warns(CheckpointWarning, match="its folder ckpt may be the one"):
        Checkpointer(tmp_path, read_only=True).load({})
    shutil.copytree(files_of(folder, 1)[0].parent, tmp_path / "best")
    with pytest.raises(CheckpointError, match="is one checkpoint"):
        Checkpointer(tmp_path / "best", read_only=True).load({})


def test_a_last_save_that_fails_at_exit_fails_the_program(folder):
    script = "import backstay, os, sys; ckpt = backstay.Checkpointer(sys.argv[1]); "
    script += "os.rename(sys.argv[1], sys.argv[2]); ckpt.save(4, {}); print('end')"
    done = subprocess.run(
        [sys.executable, "-c", script, folder, f"{folder}2"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (1, "end\n") and "step 4 was not saved" in done.stderr


@pytest.mark.skipif(".venv" not in sys.prefix, reason="only .venv has the package installed")
def test_the_installed_package_saves_at_exit_without_close(folder):
    script = "import backstay, sys; ckpt = backstay.Checkpointer(sys.argv[1]); ckpt.save(4, {'a': 1})"
    clean = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "BACKSTAY_ENGINE")
    }
    done = subprocess.run([sys.executable, "-Werror", "-c", script, folder], env=clean, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert Checkpointer(folder, read_only=True).load({}) == 4
