"""What the launcher makes of jobs that are slow, busy or waiting for storage."""

import json
import os
import time
import uuid
from pathlib import Path

import pytest
from run_jobs import Job

FOUR_RANKS = "--nnodes 2 --nproc-per-node 2 --max-restarts 1"


def test_a_healthy_uneven_job_on_a_busy_machine_is_left_alone(hosts):
    pauses = "evaluate@150:0 gil@300:3 evaluate@450:all --pause-seconds 30"
    job = Job(hosts, f"{FOUR_RANKS} --hang-timeout 10s", f"{pauses} --uneven --steps 600").start("h1", "h2")
    job.event("training")
    for number in range(2 * len(os.sched_getaffinity(0))):
        hosts.start("h3", f"hog-{number}", "timeout", "600", "sh", "-c", "while :; do :; done")
    job.event("end", seconds=600)
    job.finish("h1", "h2")
    assert (job.events("incident"), job.events("straggler"), len(job.events("attempt"))) == ([], [], 1)


def test_a_rank_slowed_by_30_percent_is_named_and_prometheus_sees_it(hosts, sandbox):
    job = Job(
        hosts, f"{FOUR_RANKS} --metrics 9479", "--until done --slow 3 --slow-data 0 --step-seconds 0.04"
    )
    job.start("h1", "h2").event("straggler", 2)
    found = {one["part"]: one for one in job.events("straggler")}
    assert {part: (one["host"], one["rank"]) for part, one in found.items()} == {
        "compute": ("h2", 3),
        "data": ("h1", 0),
    }
    assert found["compute"]["seconds"] / found["compute"]["peers_seconds"] == pytest.approx(1.3, abs=0.1)
    assert "NUMA node" in found["compute"]["summary"]
    scrape = {
        "job_name": "run",
        "honor_labels": True,
        "static_configs": [{"targets": ["h1:9479", "h2:9479"]}],
    }
    config = sandbox.write(
        "prometheus.json", json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]})
    )
    hosts.start("h3", "prometheus", "prometheus", f"--config.file={config}", "--storage.tsdb.path=series")
    hosts.wait_for_port("h3", 9090)

    def by_rank(series):
        query = f'query=backstay_run_{series}{{job="job"}}'
        answer = hosts.run(
            "h3", "curl", "-sG", "localhost:9090/api/v1/query", "--data-urlencode", query
        ).stdout
        rows = json.loads(answer)["data"]["result"] if answer.startswith("{") else []
        return {(row["metric"]["host"], int(row["metric"]["rank"])): float(row["value"][1]) for row in rows}

    job.wait(lambda: len(by_rank("straggler")) == 4, "both nodes' series")
    assert by_rank("straggler") == {("h1", 0): 1, ("h1", 1): 0, ("h2", 2): 0, ("h2", 3): 1}
    assert by_rank("collective_seconds")["h1", 1] > 0.01
    assert by_rank("data_seconds")["h1", 0] >= 0.04
    assert all(rate > 0.5 for rate in by_rank("steps_per_second").values())
    assert max(by_rank("checkpoint_age_seconds").values()) < 30
    job.finish("h1", "h2")
    assert len(job.events("attempt")) == 1


def test_a_stall_of_storage_blames_no_rank_and_kills_nothing(hosts, sandbox):
    sandbox.write("back/sample", "data")
    mount = sandbox.folder("share")
    server = hosts.start("h2", "bindfs", "bindfs", "-f", sandbox.root / "back", mount)
    job = Job(hosts, f"{FOUR_RANKS} --hang-timeout 5s", f"read@10:3 --file {mount}/sample")
    job.wait(lambda: hosts.run("h2", "mountpoint", mount, check=False).returncode == 0, "the mount")
    hosts.signal("h2", server.pid, "STOP")
    incident = job.start("h1", "h2").event("incident")
    assert [incident[key] for key in ("kind", "category", "ranks", "hosts", "response")] == [
        "storage",
        "storage",
        [],
        [],
        "none",
    ]
    time.sleep(15)
    hosts.signal("h2", server.pid, "CONT")
    job.finish("h1", "h2")
    assert (len(job.events("incident")), len(job.events("attempt"))) == (1, 1)


def test_a_rank_in_a_frozen_cgroup_is_named(hosts):
    roots = [
        root
        for root in map(Path, ("/sys/fs/cgroup/unified", "/sys/fs/cgroup"))
        if (root / "cgroup.procs").exists()
    ]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("there is no cgroup2 to write to")
    group = roots[0] / f"backstay-test-{uuid.uuid4().hex}"
    group.mkdir()
    try:
        hosts.run("h1", "mount", "-t", "cgroup2", "none", "/sys/fs/cgroup")
        job = Job(hosts, "--nproc-per-node 2 --max-restarts 1").start("h1")
        job.trains(2)
        hosts.run("h1", "sh", "-c", f"echo {job.pid_of(1, 'h1')} >/sys/fs/cgroup/{group.name}/cgroup.procs")
        (group / "cgroup.freeze").write_text("1")
        assert [job.event("incident", seconds=30)[key] for key in ("kind", "rank")] == ["frozen", 1]
        job.finish("h1")
    finally:
        hosts.reset()
        group.rmdir()
