"""A warm worker must be one that the script cannot tell from a new process."""

import json
import os
import signal
import sys
from contextlib import closing

from backstay._run import warm
from backstay._run.janitor import Janitor
from launching import until, write

# It fails until its last attempt, and waits first until the template has had time to learn.
ENDING = """
def end(**seen):
    import json, os, sys, time
    attempt = int(os.environ["TORCHELASTIC_RESTART_COUNT"])
    with open(f"seen-{attempt}-{os.environ['RANK']}.json", "w") as file:
        json.dump({**seen, "preloaded": PRELOADED}, file)
    ranks = range(int(os.environ["WORLD_SIZE"]))
    while not all(os.path.exists(f"seen-{attempt}-{rank}.json") for rank in ranks):
        time.sleep(0.05)
    while not attempt and not os.path.exists("go"):
        time.sleep(0.05)
    if attempt < int(os.environ["TORCHELASTIC_MAX_RESTARTS"]):
        os.kill(os.getpid(), 9)
"""


def run_script(launch, folder, text, *flags, ranks=1, restarts=1, after=None, **options):
    """Returns the launch, and what each rank of each attempt saw."""
    write(folder / "s.py", f"import sys\nPRELOADED = sorted(sys.modules)\n{ENDING}\n{text}")
    size = ("--nproc-per-node", ranks, "--max-restarts", restarts)
    run = launch("--standalone", *size, *flags, "s.py", "a b", **options)
    if after:
        after(run)
    (folder / "go").touch()
    run.wait()
    files = [
        [folder / f"seen-{attempt}-{rank}.json" for rank in range(ranks)] for attempt in range(restarts + 1)
    ]
    assert all(file.exists() for attempt in files for file in attempt), run.output
    return run, [[json.loads(file.read_text()) for file in attempt] for attempt in files]


def test_it_has_the_main_arguments_environment_signals_and_tracebacks_of_a_new_process(launch, tmp_path):
    text = """
import os, random, signal, threading, traceback, numpy, torch
sys.stderr.reconfigure(encoding="utf-8")
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
path = [one for one in sys.path if not os.path.basename(one).startswith("tmp")]  # Dynamo 2.6 adds such a one
end(
    alike=[__name__, __file__, sys.argv, path, os.getcwd(), os.getppid(), os.getsid(0) == os.getpid(),
           status["Name"], status["SigBlk"], status["SigIgn"], len(os.listdir("/proc/self/fd")),
           open("/proc/self/cmdline").read(), threading.active_count(), traceback.format_stack()],
    environment=dict(os.environ),
    shown=open("/proc/self/environ").read().split("\\0"),
    drawn=[random.random(), numpy.random.rand(), torch.rand(1).item()],
)
"""
    run, seen = run_script(launch, tmp_path, text, ranks=2, restarts=2)
    assert run.wait() == 0
    for attempt, ranks in enumerate(seen):
        for rank, own in enumerate(ranks):
            assert ("torch._dynamo" in own["preloaded"]) == (attempt > 0)
            assert own["alike"] == seen[0][0]["alike"]
            assert f"RANK={rank}" in own["shown"]
            changed = {name for name, _ in own["environment"].items() ^ seen[0][rank]["environment"].items()}
            of_attempt = {"MASTER_PORT", "TORCHELASTIC_RESTART_COUNT", "TORCHELASTIC_ERROR_FILE"}
            assert changed <= of_attempt | {"TORCHINDUCTOR_CACHE_DIR"}  # which importing Dynamo sets
    for drawn in zip(*(own["drawn"] for ranks in seen for own in ranks)):
        assert len(set(drawn)) == 6


def test_it_obeys_the_signals_that_are_passed_on_though_the_launcher_began_deaf_to_them(launch, tmp_path):
    def ignore():  # as `nohup ... &` does in a script
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN)

    text = """
import signal, torch
end(ignored=[number for number in (1, 2, 3) if signal.getsignal(number) == signal.SIG_IGN])
"""
    _, ((first,), (second,)) = run_script(launch, tmp_path, text, preexec_fn=ignore)
    assert "torch" in second["preloaded"]
    assert first["ignored"] == second["ignored"] == []


def test_a_template_that_is_found_dead_at_a_start_is_replaced_first(tmp_path, monkeypatch):
    monkeypatch.setattr(warm, "_BASES", [["json"]])
    monkeypatch.setattr(warm.orphans, "adopt", lambda: None)
    command = [sys.executable, str(write(tmp_path / "s.py", f"open({str(tmp_path / 'ran')!r}, 'w')"))]
    with closing(Janitor()) as janitor, closing(warm.Warmth(command, [], janitor, print)) as warmth:
        warmth.start()
        assert warmth._is_fit()
        warmth._process.kill()
        warmth._process.wait()
        warmth.notes.add({"story": ["torch"], "files": {"torch": None}}, is_first_worker=True)
        assert warmth.fork(command, os.environ, {"socket": "none", "tells": None}, (1, 2), None)
        assert until((tmp_path / "ran").exists, 30)


def test_libraries_are_preloaded_only_where_the_script_could_not_tell(launch, tmp_path):
    libraries = tmp_path / "site-packages"
    write(libraries / "of_rank.py", "import os; VALUE = os.environ.get('RANK')")
    write(libraries / "of_script.py", "import os; VALUE = os.getenv('CHOICE')")
    write(libraries / "threaded.py", "import threading, time; threading.Timer(100, print).start()")
    write(
        libraries / "crashing.py", "import os; os.getppid() != int(os.getenv('LAUNCHER', 0)) and os.abort()"
    )
    write(libraries / "of_other.py", "import os; VALUE = os.getenv('OTHERS')")
    write(libraries / "seeker.py", "import os; VALUE = [n for n in os.environ if n.startswith('SEEKER_')]")
    write(libraries / "holder.py", "HELD = open('/dev/null')")
    write(libraries / "sought.py", "")
    write(libraries / "plain.py", "import os; open(f'plain-{os.getpid()}', 'w').close()")
    write(tmp_path / "own.py", "")
    text = """
import importlib.util, os, torch
os.environ.update(CHOICE="set", SEEKER_A="", LAUNCHER=str(os.getppid()))
os.environ.update({"OTHERS": "1"} if os.environ["RANK"] == "1" else {})
importlib.util.find_spec("sought")
import of_rank, of_script, of_other, seeker, holder, threaded, crashing, own, plain
end(values=[of_rank.VALUE, of_script.VALUE, of_other.VALUE, seeker.VALUE])
os._exit(0)
"""

    def until_learnt(_):
        assert until(lambda: len(list(tmp_path.glob("plain-*"))) >= 3)
        until(lambda: False, 1)

    path = os.pathsep.join([str(libraries), os.environ["PYTHONPATH"]])
    env = {"PYTHONPATH": path, "RANK": "0"}  # as in a Kubeflow pod
    _, (_, (_, second)) = run_script(launch, tmp_path, text, ranks=2, after=until_learnt, env=env)
    assert second["values"] == ["1", "set", "1", ["SEEKER_A"]]
    names = {"torch", "of_rank", "of_script", "holder", "threaded", "crashing", "sought", "own", "plain"}
    assert names.intersection(second["preloaded"]) == {"torch", "plain"}


def test_a_script_that_sets_pytorch_up_before_importing_it_starts_cold_and_is_told(launch, tmp_path):
    text = "import os; os.environ['OMP_NUM_THREADS'] = '2'\nimport torch\nend()"
    run, (_, (second,)) = run_script(launch, tmp_path, text)
    assert "torch" not in second["preloaded"]
    assert "start cold, since torch reads OMP_NUM_THREADS" in run.output


def test_it_can_be_turned_off(launch, tmp_path):
    _, (_, (second,)) = run_script(launch, tmp_path, "import torch\nend()", "--no-warm")
    assert "torch" not in second["preloaded"]
