"""The man pages in man, and the completions in the real shells."""

import os
import pty
import re
import select
import subprocess

import pytest
from pages import REFERENCE

SET_UP = {
    "bash": ("bash --norc -i", "source {}/backstay.bash; bind 'set show-all-if-ambiguous on'"),
    "zsh": ("zsh -fi", "fpath=({} $fpath); autoload compinit; compinit -uD"),
}
CASES = {
    "diagn": "diagnose",
    "node quar": "quarantine",
    "controller --enf": "--enforce",
    "controller init --ren": "--renew",
    "node show n1 --js": "--json",
    "diagnose some": "some.log",
    "diagnose --inventory some": "some.log",
    "checkpoint verify --json some": "some.log",
    "run --nproc-per-node 2 some": "some.log",
    "diagnose --threads some": "some",
    "node show some": "some",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    for kind in ["man", "completions"]:
        subprocess.run([REFERENCE, kind, folder], check=True)
    (folder / "some.log").touch()
    return folder


def environment(folder):
    return {"PATH": "/usr/bin:/bin", "HOME": str(folder), "TERM": "dumb", "LC_ALL": "C.UTF-8"}


def read_until(terminal, pattern):
    text = ""
    while not (found := re.search(pattern, text)):
        assert select.select([terminal], [], [], 30)[0], f"the shell said only {text!r}"
        text += os.read(terminal, 4096).decode(errors="replace")
    return found


@pytest.mark.parametrize("shell", SET_UP)
def test_a_tab_completes_the_word(shell, folder):
    program, set_up = SET_UP[shell]
    terminal, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    child = subprocess.Popen(
        ["setsid", "-c", *program.split()], cwd=folder, env=environment(folder), **streams
    )

    def enter(line):
        os.write(terminal, f"{line}\n".encode())
        return read_until(terminal, r"(?s)<<([\w.-]+)>>.*ready4")[1]

    try:
        last_word = 'backstay() { echo "<<${@: -1}>>"; }'
        enter(f"{set_up.format(folder)}; PS1=ready$((2+2)); {last_word}; backstay x")
        assert {typed: enter(f"backstay {typed}\t") for typed in CASES} == CASES
    finally:
        child.kill()
        child.wait()
        os.close(terminal)
        os.close(theirs)


@pytest.mark.parametrize("typed", CASES)
def test_fish_offers_the_word(typed, folder):
    script = f"source backstay.fish; complete -C 'backstay {typed}'"
    offered = subprocess.check_output(
        ["fish", "-N", "-c", script], cwd=folder, env=environment(folder), text=True
    )
    assert (offered.split() or typed.split()[-1:])[0] == CASES[typed]


def test_man_has_no_warning(folder):
    pages = sorted(folder.glob("*.1"))
    assert len(pages) > 15
    for page in pages:
        shown = subprocess.run(
            ["man", "--warnings", "-l", page], env=environment(folder), capture_output=True, text=True
        )
        assert (shown.returncode, shown.stderr) == (0, ""), page.name
        assert "SYNOPSIS" in shown.stdout
