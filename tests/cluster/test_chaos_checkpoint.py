"""Checkpoint faults on running jobs and real file systems."""

import pytest
from chaos_trials import Trial
from run_jobs import training_env
from sandbox import wait_for

SAVING = """
import itertools, pathlib, sys, time
import backstay, torch
import torch.distributed.checkpoint as dcp

state = {str(number): torch.zeros(1 << 18) for number in range(32)}
checkpointer = backstay.Checkpointer("checkpoints")
for step in itertools.count(1):
    if sys.argv[1] == "torch":
        torch.save(state, "checkpoints/model.pt")
    elif sys.argv[1] == "dcp":
        dcp.save(state, checkpoint_id=f"checkpoints/{step % 2}", no_dist=True)
    else:
        checkpointer.save(step, state)
    print("saved", flush=True)
    time.sleep(0.5)
"""


@pytest.fixture
def trial(sandbox):
    one = Trial(sandbox)
    yield one
    one.close()


def fault(trial, kind, **more):
    return {"kind": f"checkpoint.{kind}", "folder": trial.checkpoints, **more}


def mount_small_volume(trial, kind):
    image = trial.folder / "image"
    trial.checkpoints.mkdir()
    if kind == "tmpfs":
        trial.sandbox.sh(f"mount -t tmpfs -o size=8m none {trial.checkpoints}")
    else:
        trial.sandbox.sh(f"mkfs.ext4 -q -m 0 {image} 16M; mount -o loop {image} {trial.checkpoints}")


def test_kill_cuts_a_write_and_the_job_resumes(trial):
    trial.start_tiny_job()
    hits = trial.passes(fault(trial, "kill", workload=trial.workload), trial.logs("rank 0 died"))
    assert "next.partial open" in hits["detail"]
    wait_for(lambda: "resumed from" in trial.output(), "the restart")


@pytest.mark.parametrize(("writer", "name"), [("torch", ".pt"), ("dcp", ".distcp"), ("keeper", "rank-00000")])
def test_kill_finds_the_writers_of_pytorch(trial, writer, name):
    trial.checkpoints.mkdir()
    (trial.checkpoints / ".backstay-chaos").touch()
    trial.start_job("python", "-c", SAVING, writer, env=training_env(trial.sandbox))
    wait_for(lambda: "saved" in trial.output(), "a save")
    assert name in trial.passes(fault(trial, "kill", workload=trial.workload, duration="5s"))["detail"]


def test_kill_leaves_a_job_alone_that_writes_no_such_file(trial):
    trial.start_tiny_job()
    outcome = trial.run(fault(trial, "kill", workload=trial.workload, files="*.pt"))
    assert outcome["verdict"] == "inconclusive"
    assert trial.output() == ""


@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
def test_fill_makes_saves_fail_until_it_is_undone(trial, kind):
    mount_small_volume(trial, kind)
    trial.start_tiny_job()
    assert "more than max_size" in trial.refusal(fault(trial, "fill", max_size="1MiB"))
    hits = trial.passes(fault(trial, "fill", max_size="16MiB", duration="6s"), trial.logs("No space left"))
    assert 1 <= hits["count"] <= trial.output().count("No space left")
    assert "chaos-fill" not in trial.sandbox.sh(f"ls -a {trial.checkpoints}")
    trial.await_save()


def test_fill_has_no_hits_without_a_writer_and_is_undone_when_the_runner_dies(trial):
    mount_small_volume(trial, "tmpfs")
    trial.sandbox.run("touch", trial.checkpoints / ".backstay-chaos")

    def free_blocks():
        return int(trial.sandbox.sh(f"stat -f -c %a {trial.checkpoints}"))

    before, fill = free_blocks(), fault(trial, "fill", max_size="8MiB")
    assert trial.run(fill)["verdict"] == "inconclusive"
    trial.kill_runner(fill, lambda: free_blocks() < before / 10)
    assert free_blocks() == before


def test_fill_counts_the_volumes_writers_and_cut_the_folders_users(trial):
    mount_small_volume(trial, "tmpfs")
    saves = trial.checkpoints / "saves"
    trial.sandbox.sh(f"mkdir {saves}; touch {saves}/.backstay-chaos")
    # Two write outside the folder, one of them by a mount of its own; the third only reads, within it.
    script = """
        setpriv --pdeathsig KILL sleep 600 3<checkpoints/saves/.backstay-chaos &
        mkdir bound
        setpriv --pdeathsig KILL unshare -m sh -c 'mount --bind checkpoints bound; exec sleep 600 3>bound/a' &
        exec sleep 600 3>checkpoints/b
    """
    trial.start_job("sh", "-c", script)
    wait_for(lambda: trial.sandbox.sh(f"ls {trial.checkpoints}").split() == ["a", "b", "saves"], "writers")
    assert "would strike 2 processes" in trial.refusal(fault(trial, "fill", folder=saves, max_size="8MiB"))
    trial.sandbox.run("touch", trial.checkpoints / ".backstay-chaos")
    assert "would strike 2 processes" in trial.refusal(fault(trial, "cut"))


def test_slow_holds_saves_up(trial):
    trial.start_tiny_job()
    assert trial.passes(fault(trial, "slow", delay="1m", duration="8s"), trial.logs("rank 0 timed out"))
    trial.await_save()


def test_slow_reaches_new_folders_and_lets_go_when_the_runner_dies(trial):
    trial.checkpoints.mkdir()
    (trial.checkpoints / ".backstay-chaos").touch()

    def is_held(name=".backstay-chaos"):
        return trial.sandbox.run("timeout", "2", "touch", trial.checkpoints / name, check=False).returncode

    def try_a_new_folder():
        (trial.checkpoints / "step-1").mkdir()
        wait_for(lambda: is_held("step-1/part"), "an open to wait")

    trial.kill_runner(fault(trial, "slow", delay="1m"), is_held, try_a_new_folder)
    assert not is_held()


@pytest.mark.parametrize(("error", "text"), [("EIO", "Input/output error"), ("ESTALE", "Stale file handle")])
def test_cut_fails_saves_until_it_is_undone(trial, error, text):
    trial.start_tiny_job()
    assert trial.passes(fault(trial, "cut", error=error), trial.logs(text))["count"] >= 1
    trial.await_save()


def test_cut_leaves_the_mounts_as_they_were_when_the_runner_dies(trial):
    mount_small_volume(trial, "tmpfs")
    trial.start_tiny_job()
    before = trial.sandbox.sh("cat /proc/mounts")
    trial.kill_runner(fault(trial, "cut"), lambda: "cannot save" in trial.output())
    assert trial.sandbox.sh("cat /proc/mounts") == before
    trial.await_save()
