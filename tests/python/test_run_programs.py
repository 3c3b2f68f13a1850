"""The launcher's way to run another program."""

import os
import signal
import subprocess
import time

from backstay._run.programs import Finished, output_of


def test_it_gives_the_status_and_both_streams():
    script = r"cat; printf '\377'; head -c 300000 /dev/zero >&2; exit 3"
    assert output_of(["sh", "-c", script], 20, given="in") == Finished(3, "in\ufffd", "\0" * 300000)


def test_a_missing_program_is_named():
    assert output_of(["/no/such"], 20) == Finished(None, "", "cannot run /no/such: No such file or directory")


def test_one_that_hangs_is_killed_and_reaped():
    done = output_of(["sh", "-c", "echo $$; exec sleep 60"], 0.5)
    assert (done.status, done.errors) == (None, "sh did not end within 0.5 s")
    deadline = time.monotonic() + 20
    while os.path.exists(f"/proc/{int(done.output)}"):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_what_it_leaves_behind_is_not_waited_for():
    began = time.monotonic()
    done = output_of(["sh", "-c", "sleep 60 & echo $!"], 30)
    os.kill(int(done.output), signal.SIGKILL)
    assert done.status == 0 and time.monotonic() - began < 20


def test_other_children_keep_their_status():
    with subprocess.Popen(["sh", "-c", "exit 5"]) as other:
        output_of(["sleep", "0.05"], 20)
        assert other.wait() == 5
