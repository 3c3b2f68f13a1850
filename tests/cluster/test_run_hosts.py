"""Real training on hosts in network namespaces, through the loss of ranks, nodes and links."""

import random
import re
import time
from pathlib import Path

import pytest
from run_jobs import Job
from stand_ins import XID_79, make_tools


def culprit(incident):
    return incident["kind"], incident["host"], incident["rank"]


def test_a_killed_a_stopped_and_a_deadlocked_rank_are_each_named_and_survived(hosts):
    flags = "--nnodes 2 --nproc-per-node 2 --max-restarts 3 --hang-timeout 10s"
    job = Job(hosts, flags, "kill@8:3 stop@18:2 deadlock@28:1 --steps 40").start("h1", "h2")
    job.finish("h1", "h2")
    incidents = job.events("incident")
    assert [culprit(one) for one in incidents] == [("crash", "h2", 3), ("frozen", "h2", 2), ("hang", "h1", 1)]
    assert re.search(r"stands at \S+faulty_training.py:\d+ in deadlock", incidents[2]["summary"])
    for incident in incidents[1:]:
        evidence = Path(incident["evidence"])
        for rank in range(4):
            assert "faulty_training.py" in (evidence / f"stacks/rank{rank}.txt").read_text()
            assert "gloo:all_reduce" in (evidence / f"logs/trace_rank_{rank}.json").read_text()
    assert [one["step"] for one in job.events("training")] == [0, 5, 15, 25]
    assert len(job.weights()) == 1


@pytest.mark.parametrize("fault", ["crash", "power_off"])
def test_a_spare_takes_the_ranks_of_a_lost_node(hosts, fault):
    job = Job(hosts, "--nnodes 3 --max-restarts 1").start("h1", "h2", "h3", "h4")
    job.saves()
    getattr(hosts, fault)("h2")
    assert culprit(job.event("incident")) == ("lost", "h2", 1)
    assert job.event("attempt", 2)["hosts"] == ["h1", "h4", "h3"]
    assert job.event("training", 2)["step"] >= 5
    job.finish("h1", "h3", "h4")


def test_it_shrinks_without_a_spare_and_grows_back_with_no_restart_used(hosts):
    job = Job(hosts, "--nnodes 2:3 --max-restarts 1").start("h1", "h2", "h3")
    job.trains(3)
    hosts.power_off("h3")
    job.trains(2)
    hosts.power_on("h3")
    job.start("h3").trains(3)
    job.finish("h1", "h2", "h3")
    assert [(one["world_size"], one["restarts"]) for one in job.events("attempt")] == [(3, 0), (2, 1), (3, 1)]
    assert [culprit(one) for one in job.events("incident")] == [("lost", "h3", 2)]
    assert job.events("change")[-1]["kind"] == "grow"


def generations_written_after(job, moment):
    parts = [path for path in (job.folder / "ckpt").glob("gen-*/step-*") if path.stat().st_mtime > moment]
    return {path.parent.name for path in parts}


@pytest.mark.parametrize("backend", ["c10d", "etcd-v2"])
def test_of_two_halves_that_could_each_train_only_one_does(hosts, backend):
    endpoint = hosts.start_etcd("h5") if backend == "etcd-v2" else "h1"
    job = Job(hosts, "--nnodes 2:4 --max-restarts 2", endpoint=endpoint, backend=backend).start("h1")
    if backend == "etcd-v2":  # h1 is to lead, and then to be on the side without etcd
        job.wait(
            lambda: "backstay-1"
            in hosts.run("h5", "curl", "-s", f"{endpoint}/v2/keys/?recursive=true").stdout,
            "h1",
        )
    job.start("h2", "h3", "h4").trains(4)
    cut, kept = (["h1", "h2"], ["h3", "h4"]) if backend == "etcd-v2" else (["h3", "h4"], ["h1", "h2"])
    pids = {host: job.pid_of(r"\d", host) for host in cut}
    hosts.partition(*cut)
    job.trains(2)
    since, said = time.time(), {host: job.launchers[host].output() for host in cut}
    time.sleep(25)  # longer than any wait before a launcher takes the lead
    assert len(generations_written_after(job, since)) == 1
    for host in cut:
        assert hosts.run(host, "test", "-e", f"/proc/{pids[host]}", check=False).returncode == 1
        assert " from " not in job.launchers[host].output().removeprefix(said[host])
    assert [one["hosts"] for one in job.events("incident")] == [cut]
    assert job.events("attempt")[-1]["hosts"] == kept
    hosts.heal()
    job.trains(4)
    job.finish(*cut, *kept)
    assert len(job.events("incident")) == 1


def test_a_first_node_that_is_cut_off_names_itself(hosts):
    job = Job(hosts, "--nnodes 3 --max-restarts 1").start("h1", "h2", "h3")
    job.trains(3)
    hosts.partition("h1")
    assert culprit(job.event("incident")) == ("lost", "h1", 0)
    hosts.heal()
    job.trains(3)
    job.finish("h1", "h2", "h3")


def test_with_etcd_the_leaders_node_may_be_lost_and_so_may_the_next(hosts):
    job = Job(hosts, "--nnodes 1:3 --max-restarts 2", endpoint=hosts.start_etcd("h5"), backend="etcd-v2")
    job.start("h1", "h2", "h3").saves()
    left = {"h1", "h2", "h3"}
    for fault in (hosts.power_off, hosts.crash):
        leader = job.events("attempt")[-1]["leader"]
        fault(leader)
        left.remove(leader)
        job.trains(len(left))
        assert culprit(job.events("incident")[-1])[:2] == ("lost", leader)
    job.finish(*left)
    end = job.event("end")
    assert (end["restarts"], end["incidents"]) == (2, 2)
    assert all(one["step"] >= 5 for one in job.events("training")[1:])


def test_a_healthy_job_outlasts_an_outage_of_etcd(hosts):
    job = Job(hosts, "--nnodes 2 --max-restarts 1", endpoint=hosts.start_etcd("h5"), backend="etcd-v2")
    job.start("h1", "h2").trains(2)
    hosts.partition("h5")
    time.sleep(15)
    job.trains(2)
    job.finish("h1", "h2")
    assert not job.events("incident")


def test_the_others_wait_for_a_first_node_that_is_started_again(hosts):
    job = Job(hosts, "--nnodes 2 --max-restarts 1").start("h1", "h2")
    job.trains(2)
    hosts.crash("h1")
    job.start("h1").trains(2)
    job.finish("h1", "h2")
    assert [culprit(one) for one in job.events("incident")] == [("lost", "h1", 0)]


def test_a_node_whose_kernel_logs_a_gpu_fault_is_excluded(hosts):
    tools = make_tools(hosts.sandbox, "h2", XID_79)
    job = Job(hosts, "--nnodes 2 --max-restarts 2").start("h1", "h3")
    job.start("h2", env={"PATH": f"{tools}:{hosts.env['PATH']}"}).trains(2)
    hosts.signal("h2", job.pid_of(1, "h2"), "ABRT")
    incident = job.event("incident")
    assert (incident["category"], incident["hardware"], incident["response"]) == (
        "gpu-off-bus",
        True,
        "exclude",
    )
    assert culprit(incident) == ("crash", "h2", 1)
    assert job.event("attempt", 2)["hosts"] == ["h1", "h3"]
    job.finish("h1", "h2", "h3")


def test_a_node_that_is_told_to_end_leaves_the_job_to_the_others(hosts):
    job = Job(hosts, "--nnodes 1:2 --max-restarts 1").start("h1", "h2")
    job.trains(2)
    hosts.signal("h2", job.launchers["h2"].pid, "TERM")
    assert job.launchers["h2"].wait() == 143
    assert culprit(job.event("incident")) == ("signal", "h2", 1)
    job.trains(1)
    job.finish("h1")


def test_a_slow_node_is_replaced_if_that_is_asked_for(hosts):
    flags = "--nnodes 2 --max-restarts 1 --stragglers replace"
    job = Job(hosts, flags, "--until done --slow h2 --step-seconds 0.05").start("h1", "h2", "h3")
    assert job.event("straggler")["host"] == "h2"
    attempt = job.event("attempt", 2)
    assert (attempt["hosts"], attempt["restarts"]) == (["h1", "h3"], 0)
    job.finish("h1", "h2", "h3")


def test_a_flipped_exponent_bit_is_named_and_its_node_excluded(hosts):
    job = Job(hosts, "--nnodes 3 --max-restarts 1", "flip@33:1 --guard --steps 50")
    job.start("h1", "h2", "h3", "h4").finish("h1", "h2", "h3", "h4")
    (incident,) = job.events("incident")
    assert (*culprit(incident), incident["hardware"]) == ("numbers", "h2", 1, True)
    assert job.event("attempt", 2)["hosts"] == ["h1", "h4", "h3"]
    assert job.event("training", 2)["step"] < 33


def test_twenty_random_faults_end_in_the_weights_of_a_run_with_none(hosts):
    flags = "--nnodes 2 --nproc-per-node 2 --max-restarts 20 --hang-timeout 5s --lost-after 4s"
    clean = Job(hosts, flags, "--steps 700 --step-seconds 0").start("h1", "h2")
    clean.finish("h1", "h2")
    chance = random.Random(7)
    inside = ["kill", "stop", "deadlock", "segfault", "raise", "exit"] * 2
    chance.shuffle(inside)
    planned = {
        f"{kind}@{500 + 16 * n + chance.randrange(5)}": chance.randrange(4) for n, kind in enumerate(inside)
    }
    faults = " ".join(f"{fault}:{rank}" for fault, rank in planned.items())
    job = Job(hosts, flags, f"{faults} --steps 700").start("h1", "h2", "h3")
    outside = ["kill", "stop", "crash", "power_off", "partition", "kill", "crash", "partition"]
    chance.shuffle(outside)
    expected = [strike(job, number, kind, chance) for number, kind in enumerate(outside, 1)]
    job.finish("h1", "h2", "h3")
    found = [(one["host"], one["ranks"]) for one in job.events("incident")]
    assert found[:8] == expected, job.said()
    assert [ranks for _, ranks in found[8:]] == [[rank] for rank in planned.values()], job.said()
    assert len(clean.weights()) == 1
    assert job.weights() == clean.weights()


def strike(job, number, kind, chance):
    """At a random moment of the attempt. Returns whom the launcher should name."""
    job.event("training", number)
    time.sleep(chance.uniform(0, 0.5))
    hosts, members = job.hosts, job.events("attempt")[-1]["hosts"]
    if kind in ("kill", "stop"):
        rank = chance.randrange(4)
        hosts.signal(members[rank // 2], job.pid_of(rank, members[rank // 2]), kind.upper())
        return members[rank // 2], [rank]
    host = members[1]
    getattr(hosts, kind)(host)
    job.event("incident", number)
    if kind == "partition":
        hosts.heal()
    else:
        hosts.power_on(host) if kind == "power_off" else None
        job.start(host)
    return host, [2, 3]
