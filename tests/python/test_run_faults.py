"""Real training on one machine. tests/cluster has the tests with several hosts, and the slow ones."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from backstay._run.announcer import Announcer
from backstay._run.failure import Cause
from launching import PROGRAM, TRAINING, write

SAMPLE = Path(__file__).parents[1] / "data/run/run-1.jsonl"


def train(launch, flags, arguments):
    return launch("--standalone", "--nproc-per-node", 2, *flags.split(), TRAINING, *arguments.split())


def culprits(incidents):
    # A diagnosis gives hosts their short names.
    return [
        (one["category"], one["hardware"], one["host"] and one["host"].partition(".")[0], one["rank"])
        for one in incidents
    ]


def diagnose(*paths, text=None):
    """The incidents, in the order of time."""
    words = [PROGRAM, "diagnose", "--json", *paths]
    output = subprocess.run(words, input=text, capture_output=True, text=True, check=True).stdout
    return json.loads(output)["incidents"][::-1]


def assert_diagnose_agrees(run):
    named = culprits(run.events("incident"))
    assert culprits(diagnose("-", text=run.output)) == named
    assert culprits(diagnose(run.folder)) == named  # with the event log and the evidence


@pytest.mark.parametrize(
    ("cause", "response"),
    [
        (Cause("hang", "no progress, and no rank is behind the others"), "stop"),
        (Cause("lost", "lost n2 (ranks 2-3): it fell silent", [2, 3], ["n2"]), "restart"),
        (Cause("lost", "lost n2, n3 (ranks 2-5): it fell silent", [2, 3, 4, 5], ["n2", "n3"]), "restart"),
        (Cause("storage", "storage stalled; no rank is to blame", category="storage"), "none"),
        (Cause("numbers", "step 7: bad data (n2)", [3], ["n2.site"], "numerics", False), "restart"),
        (Cause("crash", "rank 3 was killed", [3], ["n2"], "gpu-off-bus", True, injected=True), "exclude"),
    ],
)
def test_diagnose_reads_what_the_launcher_announces(cause, response):
    said, events = [], []
    world = SimpleNamespace(say=said.append, record=lambda _, **details: events.append(details))
    history = SimpleNamespace(incident_count=0, incidents=[])
    Announcer(world, None).incident(cause, SimpleNamespace(number=0), history, response, 0)
    found = diagnose("-", text="".join(f"0: backstay: {line}\n" for line in said[0].splitlines()))
    assert culprits(found) == culprits(events)
    assert found[0]["injected"] == cause.injected


def test_each_fault_is_named_and_survived_and_its_time_accounted_for(launch, program):
    faults = "kill@7:1 stop@12:0 deadlock@17:1 raise@22:0 segfault@27:1 quit@32:1 linger@37:0"
    run = train(launch, "--max-restarts 7 --hang-timeout 3s --lost-after 3s", faults).succeeds()
    incidents = run.events("incident")
    kinds = ["crash", "frozen", "hang", "error", "crash", "error", "error"]
    assert [(one["kind"], one["rank"]) for one in incidents] == list(zip(kinds, [1, 0, 1, 0, 1, 1, 0]))
    assert "in deadlock" in (Path(incidents[2]["evidence"]) / "stacks/rank1.txt").read_text()
    assert (
        json.loads((Path(incidents[0]["evidence"]) / "diagnosis.json").read_text())["incidents"][0]["rank"]
        == 1
    )
    assert_diagnose_agrees(run)
    assert all("restarted, and trained on" in one["summary"] for one in diagnose("-", text=run.output))
    assert [one["step"] for one in run.events("training")] == list(range(0, 40, 5))
    (end,) = run.events("end")
    assert (end["status"], end["step"], end["restarts"]) == (0, 40, 7)
    assert sum(end["seconds"].values()) == pytest.approx(end["wall_s"], abs=0.01)
    assert all(end["seconds"][account] > 0 for account in end["seconds"].keys() - {"stalled"})
    assert end["seconds"]["detecting"] >= 6
    assert re.search(r"goodput [\d.]+% of", run.output)
    assert "_worker/" not in run.output
    for stored in map(json.loads, SAMPLE.read_text().splitlines()):
        for event in run.events(stored["event"]):
            assert event["schema"] == stored["schema"]
            assert event.keys() >= stored.keys()


LOADING = """
import time, torch

class Data(torch.utils.data.Dataset):
    def __getitem__(self, step):
        time.sleep(0.02)
        return torch.ones(4)

model = torch.nn.Linear(4, 4)
optimizer = torch.optim.SGD(model.parameters())
for batch in torch.utils.data.DataLoader(Data(), sampler=range(60)):
    model(batch).sum().backward()
    optimizer.step()
"""


def test_place_learns_from_the_log_that_a_job_which_waits_for_data_is_tolerant(launch, tmp_path):
    (tmp_path / "loading.py").write_text(LOADING)
    run = launch("--standalone", "loading.py").succeeds()
    (pace,) = run.events("pace")
    assert 0.02 <= pace["data_seconds"] <= pace["step_seconds"]
    example = Path(__file__).parents[2] / "examples/placement"
    words = ["place", "--topology", "topology.conf", "--health", "health.csv", "--nodes", "1", "--json"]
    words += ["--learn-from", run.folder / "events.jsonl"]
    placed = json.loads(
        subprocess.run([PROGRAM, *words], cwd=example, capture_output=True, check=True).stdout
    )
    assert (placed["sensitivity"], placed["nodes"]) == ("tolerant", ["n02"])


def test_an_error_that_repeats_ends_the_job_and_a_restart_from_nothing_is_warned_of(launch):
    run = train(launch, "--max-restarts 10", "exit@7:all+ --no-load")
    assert run.wait() == 7
    assert [one["response"] for one in run.events("incident")] == ["restart", "stop"]
    assert "the same error has ended two attempts after step 6" in run.output
    assert "begun again from step 0, with 6 steps to redo. The script saves" in run.output
    assert_diagnose_agrees(run)


def test_a_hardware_fault_with_no_other_node_ends_the_job_at_once(launch):
    run = train(launch, "--max-restarts 10", "ecc@7:1")
    assert run.wait() == 1
    (incident,) = run.events("incident")
    assert (incident["category"], incident["hardware"], incident["rank"]) == ("gpu-memory", True, 1)
    assert len(run.events("attempt")) == 1
    assert_diagnose_agrees(run)


def test_with_no_restarts_allowed_a_hang_is_reported_and_not_killed(launch):
    run = train(launch, "--lost-after 2s", "stop@7:1")
    run.find("rank 1 on .* stood frozen")
    run.find("nothing is killed")
    assert_diagnose_agrees(run)
    os.kill(int(run.find(r"rank 1 of 2 host \S+ pid (\d+)")[0]), signal.SIGCONT)
    assert [one["response"] for one in run.succeeds().events("incident")] == ["none"]
    assert diagnose("-", text=run.output) == []


def test_a_long_evaluation_and_a_held_gil_outlast_the_limit(launch):
    run = train(
        launch,
        "--max-restarts 1 --hang-timeout 2s --lost-after 2s",
        "gil@7:1 evaluate@12:0 --pause-seconds 9",
    )
    assert run.succeeds().events("incident") == []


def test_steps_are_counted_once_whatever_the_optimizers_and_a_compiled_step_is_left_whole(launch, tmp_path):
    script = """
        import pickle, torch, torch.distributed as dist
        class Child(torch.optim.SGD):
            def step(self):
                return super().step()
        dist.init_process_group("gloo")
        model = torch.nn.Linear(4, 4)
        trial = torch.optim.SGD(model.parameters(), lr=0.1)
        first, second = Child([model.weight], lr=0.1), torch.optim.Adam([model.bias])
        compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
        for _ in range(12):
            compiled(torch.ones(4)).sum().backward()
            first.step()
            second.step()
        pickle.dumps(model)
        torch.compile(second.step, backend="eager")()
    """
    run = launch(
        "--standalone",
        write(tmp_path / "s.py", script),
        env={"PYTHONWARNINGS": "error::UserWarning:torch._dynamo"},
    )
    assert run.succeeds().events("end")[0]["steps"] == 12
    assert "_worker/" not in run.output


def test_pytorch_is_used_as_ever_around_our_wrappers(launch, tmp_path):
    script = """
        import pickle, sys, torch, torch.distributed as dist
        dist.init_process_group("gloo")
        model = torch.nn.Linear(4, 4)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        @torch.compile(backend="eager")
        def reduced(value):
            dist.all_reduce(value, async_op=True).wait()
            return value * 2
        for _ in range(3):
            model(reduced(torch.ones(4))).sum().backward()
            optimizer.step()
        for function in (torch.save, torch.load, torch.nn.Module.load_state_dict):
            assert pickle.loads(pickle.dumps(function)) is function
        for number in range(50):
            print("line", number, file=(sys.stdout, sys.stderr)[number % 2])
    """
    run = launch("--standalone", write(tmp_path / "s.py", script)).succeeds()
    assert run.find(r"line (\d+)") == [str(number) for number in range(50)]
    assert not re.search("_worker/|pread|get_ident", run.output)


def test_under_a_wrapper_the_python_that_trains_is_watched_and_a_logger_hides_no_deadlock(launch, tmp_path):
    logger = "while sleep 6; do python -c 'sum(range(10**7))'; done"
    script = f"python -c 'import absent'; ({logger}) & python {TRAINING} deadlock@7:0 --steps 10"
    run = launch(
        "--standalone", "--max-restarts", 1, "--hang-timeout", "9s", "--no-python", "sh", "-c", script
    )
    (incident,) = run.succeeds().events("incident")
    assert incident["kind"] == "hang"
    assert "in deadlock" in incident["summary"]
