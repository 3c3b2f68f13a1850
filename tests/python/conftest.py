"""The tests use the package's source and the engine in build/, so neither needs installing after a change."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT / "python"), str(Path(__file__).parent)])
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["GLOO_SOCKET_IFNAME"] = "lo"


@pytest.fixture
def folder(tmp_path):
    """Where a test's checkpoints go. It is not there yet."""
    return tmp_path / "ckpt"


@pytest.fixture
def program():
    return str(ROOT / "build/backstay")


@pytest.fixture
def launch(tmp_path):
    """Starts `backstay run` in tmp_path."""
    from launching import Launch

    started = []

    def start(*words, **options):
        started.append(Launch(tmp_path, *words, **options))
        return started[-1]

    yield start
    for one in started:
        one.close()
