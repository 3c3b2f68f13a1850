"""collect --job, diagnose --job and the shipped epilog against real Slurm, mostly as a user with no root."""

import os
import time
from pathlib import Path

import pytest
from sandbox import NODES, REPOSITORY, USERS
from ssh_servers import ssh_config, start_sshd
from stand_ins import XID_79, files_in, make_tools, reached

SCRIPT = """\
#!/bin/sh
#SBATCH --job-name=llama --nodelist=n[1-2] --nodes=2
#SBATCH --output=logs/%x-%j.out
#SBATCH -e logs/%x-%j.err
export HF_TOKEN=hf_not_for_the_bundle
echo "step 100 loss 2.5"
printf dump >nccl_trace_rank_3
srun --output=logs/task-%j-%t.log sh -c 'echo started; exit 1'
"""


@pytest.fixture(scope="module")
def home(sandbox, slurm):
    sandbox.env["BACKSTAY_EPILOG_DIR"] = str(slurm.saved)
    sandbox.folder("home/trainer/logs", "trainer")
    return sandbox.root / "home/trainer"


@pytest.fixture(scope="module")
def job(sandbox, slurm, home):
    for node in NODES:
        make_tools(sandbox, node)
    make_tools(sandbox, "n2", XID_79)
    os.chown(sandbox.write("home/trainer/train.sh", SCRIPT), USERS["trainer"], -1)
    return slurm.submit("train.sh", user="trainer", cwd=home)


def test_a_user_learns_of_the_xid_from_what_the_epilog_saved(sandbox, job):
    diagnosis = sandbox.json("backstay", "diagnose", "--job", job, user="trainer")
    incident = diagnosis["incidents"][0]
    assert (incident["category"], incident["host"], incident["hardware"]) == ("gpu-off-bus", "n2", True)
    assert any("by ssh" in warning for warning in diagnosis["warnings"])


def test_another_user_is_told_what_could_not_be_had(sandbox, job):
    diagnosis = sandbox.json("backstay", "diagnose", "--job", job, user="stranger")
    assert all(incident["category"] != "gpu-off-bus" for incident in diagnosis["incidents"])
    assert any("could not get the kernel log or GPU state of n[1-2]" in w for w in diagnosis["warnings"])


def test_the_epilog_saves_the_jobs_time_for_its_owner_alone(slurm, job):
    [log] = slurm.saved.glob(f"job-{job}/n2/run-*/dmesg.txt")
    assert XID_79 in log.read_text() and "before the job" not in log.read_text()
    assert (log.stat().st_uid, log.stat().st_mode & 0o777, log.parent.stat().st_uid) == (
        USERS["trainer"],
        0o400,
        0,
    )


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_bundle_holds_the_tables_the_output_and_the_dumps(sandbox, job, home, forgotten):
    # Minutes after a job's end the controller has forgotten it, and only sacct is left.
    mute = sandbox.write("mute/scontrol", "#!/bin/sh\necho 'Invalid job id specified' >&2; exit 1\n", 0o755)
    env = {"TZ": "Asia/Tokyo", "PATH": f"{mute.parent}:" * forgotten + sandbox.env["PATH"]}
    sandbox.sh("scontrol update nodename=n[2-3] state=drain reason='Xid 79'")
    bundle = home / f"bundle-{forgotten}"
    sandbox.run("backstay", "collect", "--job", job, "--out", bundle, user="trainer", env=env)
    sandbox.sh("scontrol update nodename=n[2-3] state=resume")

    folder = bundle / f"job-{job}"
    outputs = {f"llama-{job}.out", f"task-{job}-0.log", f"task-{job}-1.log", "nccl_trace_rank_3"}
    assert outputs < set(files_in(folder))
    header, row = (folder / "slurm-jobs.txt").read_text().splitlines()[:2]
    record = dict(zip(header.split("|"), row.split("|"), strict=True))
    assert (record["State"], record["NodeList"], record["End"][-1]) == ("FAILED", "n[1-2]", "Z")
    header, row = (folder / "slurm-nodes.txt").read_text().splitlines()
    assert header == "NODELIST|STATE|TIMESTAMP|REASON" and row.startswith("n2|") and row.endswith("Z|Xid 79")
    assert "+32400.000s" in (bundle / "n1/collection.txt").read_text()
    assert not any(b"hf_not_for" in (bundle / name).read_bytes() for name in files_in(bundle))


def test_of_an_array_only_the_failed_tasks_are_taken(sandbox, slurm, home, tmp_path):
    script = 'echo task; [ "$SLURM_ARRAY_TASK_ID" != 2 ]'
    job = slurm.submit("--array=1-3", "--wrap", script, user="trainer", cwd=home)
    sandbox.run("backstay", "collect", "--job", job, "--no-ssh", "--out", tmp_path)
    assert [name for name in files_in(tmp_path / f"job-{job}") if name.endswith(".out")] == [
        f"slurm-{job}_2.out"
    ]


def test_a_heterogeneous_job_has_the_nodes_of_all_components(sandbox, slurm, home, tmp_path):
    job = slurm.submit("-w", "n1", "--wrap", "echo both; exit 1", ":", "-w", "n4", user="trainer", cwd=home)
    collection = sandbox.json("backstay", "collect", "--job", job, "--no-ssh", "--out", tmp_path)
    assert reached(collection, "epilog") == {"n1": "ok", "n4": "ok"}
    assert (tmp_path / f"job-{job}/slurm-{job}.out").read_text() == "both\n"


def test_root_does_not_follow_a_users_link(sandbox, slurm, home, tmp_path):
    secret = sandbox.write("roots-own", "for root only\n", 0o600)
    job = slurm.submit("-o", "out", "--wrap", f"ln -sf {secret} out", user="trainer", cwd=home)
    collection = sandbox.json("backstay", "collect", "--job", job, "--no-ssh", "--out", tmp_path)
    assert any("belongs to another user" in warning for warning in collection["warnings"])
    assert not any(b"root only" in (tmp_path / name).read_bytes() for name in files_in(tmp_path))


def test_an_unknown_job_is_an_error(sandbox, slurm):
    done = sandbox.run("backstay", "diagnose", "--job", "99999", user="trainer", check=False)
    assert done.returncode == 2 and "cannot find job 99999" in done.stderr


def run_epilog(sandbox, folder, **env):
    job = {"SLURM_JOB_ID": "7", "SLURM_JOB_UID": str(USERS["trainer"]), "SLURMD_NODENAME": "n9"}
    path = f"{sandbox.root}/tools/n9:{sandbox.env['PATH']}"
    sandbox.run(
        REPOSITORY / "deploy/slurm/epilog", env={**job, "PATH": path, "BACKSTAY_EPILOG_DIR": folder, **env}
    )


def test_the_epilog_records_a_hung_nvidia_smi_and_removes_old_jobs(sandbox, tmp_path):
    make_tools(sandbox, "n9", nvidia_smi="exec sleep 900")
    for name in ["job-1", "other"]:
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, (0, time.time() - 30 * 86400))
    run_epilog(sandbox, tmp_path)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["job-7", "other"]
    [incident] = sandbox.json("backstay", "diagnose", tmp_path / "job-7")["incidents"]
    assert incident["host"] == "n9" and "nvidia-smi hung" in incident["summary"]


def test_the_epilog_saves_only_so_many_dumps(sandbox, tmp_path):
    make_tools(sandbox, "n9")
    dumps = [Path(f"/tmp/nccl_trace_rank_{os.getpid()}{rank:02}") for rank in range(20)]
    try:
        for dump in dumps:
            dump.write_text("dump")
            os.chown(dump, USERS["trainer"], -1)
        run_epilog(sandbox, tmp_path)
    finally:
        for dump in dumps:
            dump.unlink(missing_ok=True)
    [run] = tmp_path.glob("job-7/n9/run-*")
    assert len(list(run.glob("nccl_trace_rank_*"))) == 16
    assert "probe dumps cut" in (run / "collection.txt").read_text()


def test_the_epilog_writes_nothing_where_users_can_and_still_succeeds(sandbox, tmp_path):
    make_tools(sandbox, "n9")
    run_epilog(sandbox, tmp_path, SLURMD_NODENAME="../n9")
    tmp_path.chmod(0o1777)
    run_epilog(sandbox, tmp_path)
    run_epilog(sandbox, "/proc/no/such/folder")
    assert list(tmp_path.glob("[!.]*")) == []


def test_an_operator_gets_the_nodes_own_logs_too(sandbox, job, tmp_path):
    start_sshd(sandbox, "n1")
    command = ["backstay", "collect", "--job", job, "--ssh-config", ssh_config(sandbox), "--out", tmp_path]
    assert reached(sandbox.json(*command), "ssh") == {"n1": "ok", "n2": "unreachable"}
    assert (tmp_path / "n1/dmesg.txt").exists()
