"""`backstay run` beside the real torchrun: flags, environment, logs, signals and exit status."""

import json
import os
import pty
import signal
import socket
import sys
from pathlib import Path

import pytest
from backstay._run import options as flags
from backstay._run.slurm import Step
from launching import processes_in, until, write

TORCHRUN = (sys.executable, "-m", "torch.distributed.run")
SHOW = """
    import json, os, sys
    seen = {"environment": dict(os.environ), "argv": sys.argv, "path": sys.path, "main": [__name__, __file__]}
    seen["flags"] = [*sys.flags, sys.stdout.write_through]
    with open(f"{sys.argv[1]}-{os.environ['RANK']}.json", "w") as file:
        json.dump({**seen, "argv": sys.argv[:1] + sys.argv[2:]}, file)
    print("out", os.environ["RANK"])
    print("err", os.environ["RANK"], file=sys.stderr)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_workers_of_two_static_nodes_see_and_log_what_they_do_under_torchrun(launch, tmp_path):
    write(tmp_path / "show.py", SHOW)
    port, outputs = free_port(), {}
    for name, how in {"theirs": {"launcher": TORCHRUN}, "ours": {}}.items():
        common = (
            f"--nnodes=2 --nproc_per_node 2 --master-port {port} --rdzv-id x --tee 3 --log-dir {name}".split()
        )
        nodes = [
            launch(*common, "--node-rank", n, "show.py", name, "--tee", "", "a b", **how) for n in (1, 0)
        ]
        outputs[name] = [sorted(node.succeeds().find(r"\[default\d\]:.*")) for node in nodes]
    assert outputs["ours"] == outputs["theirs"]
    logs = [sorted(str(p).partition("attempt")[2] for p in (tmp_path / n).rglob("*.log")) for n in outputs]
    assert logs[0] == logs[1] != []
    for rank in range(4):
        theirs, ours = (json.loads((tmp_path / f"{name}-{rank}.json").read_text()) for name in outputs)
        for seen in (theirs, ours):
            assert (
                seen["environment"]
                .pop("TORCHELASTIC_ERROR_FILE")
                .endswith(f"attempt_0/{rank % 2}/error.json")
            )
        names = ("TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE")
        assert [ours["environment"].pop(name) for name in names if name in ours["environment"]] == ["2000"]
        assert ours == theirs


def test_each_attempt_has_an_empty_store_at_the_port_that_was_given(launch, tmp_path):
    script = """
        import os, torch.distributed as dist
        store = dist.TCPStore(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
        print("port", os.environ["MASTER_PORT"], "count", store.add("count", 1))
        os.kill(os.getpid(), 9 if os.environ["TORCHELASTIC_RESTART_COUNT"] == "0" else 0)
    """
    port = free_port()
    run = launch("--master-port", port, "--max-restarts", 1, write(tmp_path / "s.py", script)).succeeds()
    assert run.find("port .*") == [f"port {port} count 1"] * 2


@pytest.mark.parametrize(("ending", "status"), [("exit 7", 7), ("kill -9 0", 137)])
def test_the_exit_status_is_the_scripts_and_torchruns_summary_is_printed(launch, ending, status):
    script = f'if [ "$RANK" = 1 ]; then {ending}; fi; sleep 100'
    run = launch("--standalone", "--nproc-per-node", 2, "--no-python", "sh", "-c", script)
    assert run.wait() == status
    assert "Root Cause (first observed failure)" in run.output
    assert "rank      : 1 (local_rank: 1)" in run.output


def test_a_module_is_run_with_the_sites_own_customisation_and_a_terminal(launch, tmp_path):
    write(tmp_path / "site/sitecustomize.py", "MARK = 'theirs'")
    write(
        tmp_path / "tool/__main__.py",
        "import sys, sitecustomize; print(sitecustomize.MARK, sys.stderr.isatty())",
    )
    outer, inner = pty.openpty()
    path = os.pathsep.join([str(tmp_path / "site"), os.environ["PYTHONPATH"]])
    run = launch("--standalone", "-m", "tool", env={"PYTHONPATH": path}, stderr=inner).succeeds()
    os.close(outer)
    os.close(inner)
    assert run.output == "theirs True\n"


def test_a_warning_is_passed_on_and_an_order_to_end_gives_the_script_its_time(launch, tmp_path):
    script = """
        import signal, sys, time
        def end(*_):
            time.sleep(3)
            print("saved")
            sys.exit(5)
        signal.signal(signal.SIGUSR1, lambda *_: print("warned"))
        signal.signal(signal.SIGTERM, end)
        print("ready")
        time.sleep(100)
    """
    run = launch("--standalone", "--max-restarts", 3, write(tmp_path / "s.py", script))
    run.find("ready")
    run.process.send_signal(signal.SIGUSR1)
    run.find("warned")
    run.process.terminate()
    assert run.wait() == 5
    assert (run.output.count("ready"), run.output.count("saved")) == (1, 1)
    assert not run.events("incident")
    assert processes_in(tmp_path) == []


def test_nothing_outlives_a_launcher_that_is_killed(launch, tmp_path):
    script = (
        "import os, subprocess; subprocess.Popen(['sleep', '100']); print('ready'); os.kill(os.getpid(), 19)"
    )
    run = launch("--standalone", "--nproc-per-node", 2, "--max-restarts", 1, write(tmp_path / "s.py", script))
    run.find("ready", 2)
    shown = [Path(f"/proc/{pid}/cmdline").read_text().split("\0") for pid in processes_in(tmp_path)]
    assert sorted(words[0] for words in shown if "backstay" in words[0] and "/" not in words[0]) == [
        "backstay",
        "backstay-warm",
    ]
    assert len(shown) >= 6
    run.process.kill()
    assert until(lambda: not processes_in(tmp_path) and not list(tmp_path.glob("backstay-run-*")), 20)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("missing.py", "missing.py: there is no such script"),
        ("--no-python missing", "cannot start missing"),
        ("--nproc-per-node 0 -m t", "above 0"),
    ],
)
def test_what_cannot_be_started_is_bad_usage(launch, words, complaint):
    run = launch("--standalone", *words.split())
    assert run.wait() == 2
    assert complaint in run.output
    assert "Traceback" not in run.output


def completed(words, step=None):
    options = flags.parse(words.split())
    flags.complete(options, step)
    return options


def test_the_scripts_arguments_are_never_taken_for_ours():
    options = completed("--max_restarts 2 --no_warm -m train --no --events x --st 3 --help")
    assert (options.max_restarts, options.no_warm, options.events) == (2, True, None)
    assert options.training_script_args == ["--no", "--events", "x", "--st", "3", "--help"]


def test_durations_are_spelt_as_for_the_other_commands():
    options = completed("--hang-timeout 1h30m --lost-after 2min t.py")
    assert (options.hang_timeout, options.lost_after) == (5400, 120)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--nproc-per-node 2", "name the script"),
        ("--hang-timeout 90 t.py", "with its unit"),
        ("--lost-after 1s t.py", "at least 2s"),
        ("--nnodes 3:2 t.py", "MIN:MAX"),
        ("--nnodes two t.py", "MIN:MAX"),
        ("--spares 1 t.py", "srun"),
        ("--nnodes 2:5 --node-multiple 2 t.py", "no multiple"),
        ("--max-restart-count=3 t.py", "unrecognized"),
    ],
)
def test_bad_flags_are_refused_with_the_reason(words, complaint):
    with pytest.raises(flags.UsageError, match=complaint):
        completed(words)


def test_under_srun_the_step_gives_the_size_unless_the_flags_name_a_rendezvous():
    step = Step("7", "0", 0, "n1", nodes=4, tasks=32, node_index=1, local_id=0, tasks_here=8, is_even=True)
    options = completed("--spares 1 t.py", step)
    assert (options.nnodes, options.slots, options.rdzv_endpoint.partition(":")[0]) == ("24:24", 8, "n1")
    assert completed("--standalone t.py", step).rdzv_endpoint == "localhost:0"
