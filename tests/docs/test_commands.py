"""Every backstay command that the manual shows is parsed, and is run unless needs.py says what it lacks."""

import ast
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from needs import need_of
from pages import PAGES, REFERENCE, blocks_of, prose_of, text_of
from scratch import Scratch
from shown import shown_in

ALL_BLOCKS = [block for page in PAGES for block in blocks_of(page)]
BLOCKS = {b.place: shown for b in ALL_BLOCKS if b.language in ("sh", "console") and (shown := shown_in(b))}
RUNNABLE = {
    place: run for place, shown in BLOCKS.items() if (run := tuple(s for s in shown if not need_of(s)))
}
JUDGES = {"check", "probe"}
TORCHRUN_FLAGS = {"--max-restarts", "--nnodes", "--nproc-per-node", "--rdzv-backend", "--rdzv-endpoint"}


def is_experiment(shown):
    return shown.words[:2] in [("chaos", "run"), ("chaos", "suite")] and "--dry-run" not in shown.words


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Experiments mostly wait, so they run at once, after the commands that would compete for cores."""

    def run(commands, root):
        scratch = Scratch(root)
        return [scratch.run(shown) for shown in commands]

    futures = {}
    for waits, threads in [(False, 2), (True, 16)]:
        with ThreadPoolExecutor(threads) as pool:
            for place, commands in RUNNABLE.items():
                if any(map(is_experiment, commands)) == waits:
                    futures[place] = pool.submit(run, commands, tmp_path_factory.mktemp("block"))
    return futures


def own_flags_of_run():
    tree = ast.parse(text_of("python/backstay/_run/options.py"))
    table = next(node for node in tree.body if isinstance(node, ast.AnnAssign) and node.target.id == "_FLAGS")
    return {key.value for key in table.value.keys}


def fits(shown, printed):
    """A line of three dots stands for any lines."""
    lines = [
        "(?:.*\n)*" if line.strip() == "..." else re.escape(line) + "\n"
        for line in shown.strip("\n").split("\n")
    ]
    return re.fullmatch("".join(lines), printed) is not None


@pytest.mark.parametrize("place", BLOCKS)
def test_the_command_table_takes_it(place):
    for shown in BLOCKS[place]:
        parsed = subprocess.run([REFERENCE, "parse", *shown.words], capture_output=True, text=True)
        assert parsed.returncode == 0, f"{' '.join(shown.words)}\n{parsed.stderr}"
        if shown.words[0] == "run":
            before_script = re.split(r"\S+\.py", " ".join(shown.words))[0]
            assert set(re.findall(r"--[\w-]+", before_script)) <= TORCHRUN_FLAGS | own_flags_of_run()


@pytest.mark.parametrize("place", RUNNABLE)
def test_it_runs_and_prints_what_is_shown(place, results):
    for shown, done in zip(RUNNABLE[place], results[place].result(), strict=True):
        printed = done.stdout.decode()
        allowed = (0, 1) if shown.words[0] in JUDGES else (0,)
        assert done.returncode in allowed, f"{' '.join(shown.words)}\n{done.stderr.decode()}{printed}"
        if shown.output and not is_experiment(shown):
            assert fits(shown.output, printed), f"{' '.join(shown.words)} now prints:\n{printed}"


def test_no_command_hides_in_a_block_of_another_language():
    command = re.compile(r"^(\$ )?(sudo )?(build/)?backstay [a-z]", re.MULTILINE)
    assert [b.place for b in ALL_BLOCKS if command.search(b.text) and b.place not in BLOCKS] == []


def flags_by_command():
    sections = re.split(r"^#+ ", text_of("docs/reference/commands.md"), flags=re.MULTILINE)[2:]
    flags = {
        section.split("\n")[0]: set(re.findall(r"^\| `(?:-\w, )?(--[\w-]+)", section, re.MULTILINE))
        for section in sections
    }
    return flags | {"run": TORCHRUN_FLAGS | own_flags_of_run()}


def test_commands_within_sentences_have_only_their_own_flags():
    flags, wrong = flags_by_command(), []
    for page in PAGES:
        for span in re.findall(r"`(?:backstay )?([a-z][^`\n]*)`", prose_of(page)):
            words = span.split()
            known = flags.get(" ".join(words[:2]), flags.get(words[0]))
            if known is not None and set(re.findall(r"(?<= )--[\w-]+", span)) - known - {"--help"}:
                wrong.append(f"{page.name}: {span}")
    assert wrong == []


def test_the_page_of_run_lists_its_flags():
    page = text_of("docs/run.md")
    assert [flag for flag in own_flags_of_run() if f"`{flag}" not in page] == []


def test_many_commands_are_run(capsys):
    needs = Counter(need_of(shown) for commands in BLOCKS.values() for shown in commands)
    run = needs.pop("")
    compared = sum(
        bool(s.output) and not is_experiment(s) for commands in RUNNABLE.values() for s in commands
    )
    with capsys.disabled():
        lacks = ", ".join(f"{count} need {need}" for need, count in needs.most_common())
        print(f"\n{run} commands are run, {compared} with their output compared. Only parsed: {lacks}.")
    assert run > 80 and compared > 5
