"""Checkpointer on mounts that really fill up, hang and vanish, and under real torchrun and Slurm."""

import textwrap

import pytest
from fuse_mounts import DEAF_DAEMON
from sandbox import REPOSITORY, wait_for

PYTHON = REPOSITORY / ".venv/bin/python"
PRELUDE = """
import os, signal, subprocess, sys, time
import torch
from backstay import Checkpointer, CheckpointError

def state(step, count=1 << 20):
    return {"weights": torch.full((count,), float(step))}

def loaded(ckpt):
    found = {}
    step = ckpt.load(found)
    assert found["weights"].eq(step).all()
    return step

def complaint(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except CheckpointError as error:
        return str(error)
    raise AssertionError("it did not fail")

def sh(command):
    subprocess.run(command, shell=True, check=True)
"""


def script(sandbox, text):
    return sandbox.write("script.py", PRELUDE + textwrap.dedent(text))


def run(sandbox, text, *arguments):
    return sandbox.run(PYTHON, script(sandbox, text), *arguments, timeout=120)


def torchrun(sandbox, text, *arguments, flags=(), **options):
    launch = [PYTHON, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2", *flags]
    env = {"GLOO_SOCKET_IFNAME": "lo", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    return sandbox.run(*launch, script(sandbox, text), *arguments, env=env, timeout=180, **options)


def keepers(sandbox):
    return sandbox.sh("cat /proc/[0-9]*/comm", check=False).split().count("backstay-keeper")


@pytest.fixture
def small_disk(sandbox, request):
    path = sandbox.folder(request.node.name)
    sandbox.run("mount", "-t", "tmpfs", "-o", "size=11m", "none", path)
    return path


def test_a_full_disk_fails_the_save_keeps_the_old_and_recovers(sandbox, small_disk):
    text = """
        with Checkpointer(sys.argv[1] + "/ckpt") as ckpt:
            for step in (1, 2, 3):
                ckpt.save(step, state(step))
            assert "No space left on device" in complaint(ckpt.wait)
        sh(f"cat /dev/zero >{sys.argv[1]}/filler || true")
        with Checkpointer(sys.argv[1] + "/ckpt") as ckpt:
            assert loaded(ckpt) == 2
            assert "No space left on device" in complaint(ckpt.save, 3, state(3, 10))
            os.remove(sys.argv[1] + "/filler")
            ckpt.save(3, state(3, 10))
            assert loaded(ckpt) == 3
    """
    assert "a save will fail unless" in run(sandbox, text, small_disk).stderr


def test_a_disk_that_is_full_for_one_rank_fails_the_save_on_all(sandbox, small_disk):
    text = """
        torch.distributed.init_process_group("gloo")
        rank = torch.distributed.get_rank()
        with Checkpointer(sys.argv[1]) as ckpt:
            ckpt.save(1, state(1))
            ckpt.save(2, state(2, 10 + rank * (1 << 22)))
            assert "No space left on device" in complaint(ckpt.wait)
            assert loaded(ckpt) == 1
    """
    torchrun(sandbox, text, small_disk)


def test_a_read_only_mount_can_be_loaded_from(sandbox, small_disk):
    text = """
        with Checkpointer(sys.argv[1]) as ckpt:
            ckpt.save(1, state(1))
        sh(f"mount -o remount,ro {sys.argv[1]}")
        with Checkpointer(sys.argv[1]) as ckpt:
            assert loaded(ckpt) == 1
            assert "Read-only file system" in complaint(ckpt.save, 2, state(2))
    """
    run(sandbox, text, small_disk)


def test_a_tiny_dev_shm_is_no_limit_and_nothing_is_left(sandbox):
    sandbox.sh("mount -t tmpfs -o size=64k none /dev/shm")
    text = """
        ckpt = Checkpointer(sys.argv[1], linger=1)
        if ckpt.steps():
            sys.exit(loaded(ckpt) != 1)
        ckpt.save(1, state(1, 1 << 25))
        os.kill(os.getpid(), signal.SIGKILL)
    """
    sandbox.run(PYTHON, script(sandbox, text), sandbox.root / "shm", check=False)
    wait_for(lambda: not keepers(sandbox), "the keeper's end")
    assert sandbox.sh("ls -A /dev/shm && umount /dev/shm") == ""
    run(sandbox, text, sandbox.root / "shm")


def test_a_mount_that_stops_is_an_error_and_its_save_never_lands(sandbox, fuse):
    mount = fuse("stopping")
    text = """
        daemon = int(open(sys.argv[2]).read())
        with Checkpointer(sys.argv[1] + "/stopping", timeout=2) as ckpt:
            ckpt.save(1, state(1))
            ckpt.wait()
            os.kill(daemon, signal.SIGSTOP)
            ckpt.save(2, state(2))
            assert "has not answered for 2s" in complaint(ckpt.wait)
            assert "has not answered" in complaint(ckpt.load, {})
            ckpt.save(3, state(3))
            assert "has not answered" in complaint(ckpt.wait)
            os.kill(daemon, signal.SIGCONT)
            time.sleep(0.5)
            ckpt.save(4, state(4))
            assert loaded(ckpt) == 4 and ckpt.steps() == [1, 4]
    """
    run(sandbox, text, mount.path, mount.pid_file)


def test_a_slow_mount_is_waited_for_while_it_answers(sandbox, fuse):
    mount = fuse("slow", "bindfs", "-f", "--write-rate=24M", "--read-rate=48M", sandbox.folder("back"))
    text = """
        with Checkpointer(sys.argv[1] + "/slow", timeout=5) as ckpt:
            start = time.monotonic()
            ckpt.save(1, state(1, 3 << 24))
            assert loaded(ckpt) == 1 and time.monotonic() - start > 5
    """
    run(sandbox, text, mount.path)


@pytest.mark.parametrize(
    "harm, words", [("kill -9 $(cat {1})", "not connected"), ("umount -l {0}", "unmounted")]
)
def test_a_mount_that_vanishes_is_an_error_and_nothing_is_written_beneath_it(sandbox, fuse, harm, words):
    mount = fuse(words.replace(" ", "-"))
    text = """
        with Checkpointer(sys.argv[1] + "/vanishing") as ckpt:
            ckpt.save(1, state(1))
            ckpt.wait()
            sh(sys.argv[2])
            ckpt.save(2, state(2))
            print(complaint(ckpt.wait))
            complaint(ckpt.load, {})
    """
    assert words in run(sandbox, text, mount.path, harm.format(mount.path, mount.pid_file)).stdout
    mount.close()
    assert sandbox.sh(f"ls -A {mount.path}") == ""


def test_a_mount_whose_callers_cannot_be_killed_is_an_error_at_the_start(sandbox, fuse):
    mount = fuse("deaf", "python3", "-c", DEAF_DAEMON)
    text = 'print(complaint(Checkpointer, sys.argv[1] + "/ckpt", timeout=1), flush=True)'
    sandbox.start("deaf-trainer", PYTHON, script(sandbox, text), mount.path)
    wait_for(lambda: "has not answered" in (sandbox.root / "log/deaf-trainer").read_text(), "the error")


TRAINING = """
    import logging
    logging.basicConfig(level=logging.INFO)
    torch.distributed.init_process_group("gloo")
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(512, 512))
    optimizer = torch.optim.AdamW(model.parameters())
    everything = {"model": model, "optimizer": optimizer}
    with Checkpointer(sys.argv[1], every_steps=10, on_signal=signal.SIGTERM, grace=20) as ckpt:
        start = ckpt.load(everything) or 0
        print(f"from {start}", flush=True)  # one write, since the ranks share the stream
        for step in range(start + 1, int(sys.argv[2]) + 1):
            model(torch.ones(512) / step).square().mean().backward()
            optimizer.step()
            if step == 21 and not start and os.environ["RANK"] == os.environ.get("VICTIM", "1"):
                time.sleep(0.2)
                os.kill(os.getpid(), signal.SIGKILL)
            ckpt.maybe_save(step, everything, optimizer=optimizer)
"""


def test_torchruns_restart_reads_the_last_step_from_memory(sandbox):
    done = torchrun(sandbox, TRAINING, sandbox.root / "restarted", 30, flags=["--max-restarts=1"])
    reads = [line for line in done.stderr.splitlines() if "bytes of it from memory" in line]
    assert len(reads) == 2 and not any(" 0 bytes" in line for line in reads), done.stderr
    assert done.stdout.count("from 20") == 2
    wait_for(lambda: not keepers(sandbox), "the keepers' end", seconds=10)


def test_slurms_signal_to_a_job_saves_one_step_on_both_nodes(sandbox, slurm):
    folder, log = sandbox.root / "preempted", sandbox.root / "preempted.log"
    task = f"RANK=$SLURM_PROCID exec {PYTHON} {script(sandbox, TRAINING)} {folder} 1000000"
    settings = "WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=29555 GLOO_SOCKET_IFNAME=lo VICTIM=none"
    batch = sandbox.write("train.sh", f"#!/bin/sh\nexport {settings}\nsrun sh -c '{task}'\necho status $?\n")
    job = sandbox.sh(f"sbatch --parsable --nodes=2 --output={log} {batch}").strip()
    wait_for(lambda: list(folder.glob("gen-*/step-*0")), "a first checkpoint")
    sandbox.sh(f"scancel --signal=TERM {job}")
    wait_for(lambda: "status" in log.read_text(), "the job's end", seconds=20)
    newest = sorted(folder.glob("gen-*/step-*"))[-1]
    assert f"SIGTERM: step {int(newest.name[5:])} is saved" in log.read_text()
    assert "status 143" in log.read_text()
    sandbox.run("backstay", "checkpoint", "verify", newest)
