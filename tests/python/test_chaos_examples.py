"""The experiments that run on a laptop pass, and leave nothing behind."""

import json
import os
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/chaos"


def processes_that_name(text):
    def names_it(path):
        try:
            return text.encode() in path.read_bytes()
        except OSError:
            return False

    return [path for path in Path("/proc").glob("[0-9]*/cmdline") if names_it(path)]


@pytest.mark.parametrize("name", ["workload", "checkpoint", "command"])
def test_an_example_passes(program, tmp_path, name):
    work, allow = tmp_path / "work", tmp_path / "allow"
    work.mkdir()
    allow.write_text("command\n" if name == "command" else "")
    own = {"TMPDIR": work, "BACKSTAY_CHAOS_STATE": tmp_path / "state", "BACKSTAY_CHAOS_ALLOW": allow}
    before = sorted(EXAMPLES.rglob("*"))
    words = [program, "chaos", "run", EXAMPLES / f"{name}.yaml", "--json"]
    done = subprocess.run(words, env={**os.environ, **own}, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    outcome = json.loads(done.stdout)
    assert outcome["hits"]["count"] >= 1
    assert [link["state"] for link in outcome["links"]] == ["met", "met"]
    assert not processes_that_name(str(tmp_path))
    assert not [*work.iterdir(), *tmp_path.rglob("journal.json")]
    assert sorted(EXAMPLES.rglob("*")) == before
