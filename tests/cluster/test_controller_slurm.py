"""The real controller on a real Slurm. Agents are simulated, except where a kernel line is the fault."""

import shutil
import time
from contextlib import ExitStack

import pytest
from agent_process import RealAgent
from controller_process import Agent, Controller, fault
from sandbox import NODES, wait_for
from slurm_fleet import Fleet

# None of them may change what the controller reads.
STRAY_VARIABLES = {"SQUEUE_USERS": "stranger", "SQUEUE_PARTITION": "none", "SLURM_TIME_FORMAT": "relative"}


@pytest.fixture(scope="module")
def fleet(sandbox):
    return Fleet(sandbox)


class Site:
    def __init__(self, fleet, folder, stack):
        self.fleet, self.folder, self.stack = fleet, folder, stack
        self.repairs = folder / "repairs"

    def start(self, real=(), **config):
        """Returns the controller and the agents, once every node is enrolled."""
        sandbox = self.fleet.sandbox
        step = {"name": "reset", "command": ["sh", "-c", f"echo {{node}} >>{self.repairs}"]}
        usual = {"scheduler": "slurm", "enforce": True, "look_every": "1s", "report_every": "1s"}
        usual |= {"tests": {"bootstrap": False}, "repair": {"steps": [step]}}
        controller = Controller(
            self.folder / "controller", usual | config, sandbox=sandbox, env=STRAY_VARIABLES
        )
        self.stack.enter_context(controller)
        agents = {}
        for node in NODES:
            if node in real:
                agent = RealAgent(self.folder / node, controller.url, node, sandbox=sandbox)
            else:
                agent = Agent(controller, node)
            agents[node] = self.stack.enter_context(agent)
        for node in NODES:
            wait_for(lambda n=node: (controller.node(n) or {}).get("status") == "healthy", f"{node}'s agent")
            wait_for(lambda n=node: controller.node(n)["scheduler_hold"], f"a look at {node}")
        return controller, agents

    def repaired(self):
        return self.repairs.read_text().split() if self.repairs.exists() else []


@pytest.fixture
def site(fleet, tmp_path):
    fleet.reset()
    with ExitStack() as stack:
        yield Site(fleet, tmp_path, stack)


def let_it_act(controller):
    """Gives the controller the time to do what it must not."""
    for _ in range(3):
        before = controller.get("status")["last_look"]
        wait_for(lambda before=before: controller.get("status")["last_look"] != before, "a look")


def done_in_slurm(controller, node):
    records = controller.get(f"audit?node={node}&kind=scheduler&after=0")["records"]
    return "; ".join(record["text"] for record in records)


def mend_on_release(agent, kind):
    if kind == "release-gpu":
        agent.change(faults=[])


def test_a_fatal_line_takes_the_node_out_and_a_retest_brings_it_back(fleet, site):
    gate = site.folder / "gate"
    command = f"echo {{node}} >>{site.repairs}; until [ -e {gate} ]; do sleep 0.1; done"
    controller, agents = site.start(
        ["n1"], repair={"steps": [{"name": "reset", "command": ["sh", "-c", command]}]}
    )
    labels = {"switch": "leaf1", "rack": "a", "gpu": "h100", "feature.ib": "true", "partition": "train"}
    assert labels.items() <= controller.node("n1")["labels"].items()
    job = fleet.start("--requeue", "-N2", "--exclude=n[3-4]")
    bystander = fleet.start("--requeue", "-wn2")

    began = time.monotonic()
    agents["n1"].fall_off_bus()
    wait_for(lambda: "DRAIN" in fleet.state("n1"), "the drain")
    print(f"drained after {time.monotonic() - began:.2f} s")
    assert fleet.reason("n1").startswith("backstay: ")
    wait_for(site.repaired, "the repair")
    assert (fleet.job(job)["JobState"], fleet.job(job)["Restarts"]) == ("PENDING", "1")
    assert fleet.job(bystander)["Restarts"] == "0"
    fleet.sandbox.run("scancel", bystander)
    following = fleet.start("-N3")
    assert fleet.job(following)["NodeList"] == "n[2-4]"

    gate.touch()
    controller.wait_for_phase("n1", "probation")
    fleet.wait_for_job(job, "RUNNING")
    assert (fleet.job(job)["Restarts"], fleet.drained(), site.repaired()) == ("1", [], ["n1"])
    assert done_in_slurm(controller, "n1").count(f"requeued job {job}") == 1


def test_a_node_taken_out_after_a_backup_stays_out_when_that_is_restored(fleet, site):
    controller, _ = site.start()
    backup = site.folder / "backup.db"
    controller.backstay("controller", "backup", "--state", controller.state, "--out", backup)
    controller.order("quarantine", "n2")
    wait_for(lambda: fleet.drained() == ["n2"], "the drain")

    controller.stop()
    shutil.rmtree(controller.state)
    controller.state.mkdir()
    shutil.copy(backup, controller.state / "controller.db")
    controller.start()
    controller.wait_for_phase("n2", "quarantined")
    let_it_act(controller)
    assert fleet.drained() == ["n2"]
    controller.order("release", "n2")
    wait_for(lambda: fleet.drained() == [], "the release")


def test_of_an_array_only_the_task_on_the_node_is_requeued(fleet, site):
    controller, agents = site.start()
    array = fleet.queue("--requeue", "--array=1-2", "--exclusive")
    # The last task has the number of the whole array.
    for task in (1, 2):
        wait_for(lambda t=task: fleet.sandbox.sh(f"squeue -h -t R -j {array}_{t}"), "the tasks")
    agents[fleet.job(f"{array}_2")["NodeList"]].change(faults=[fault()])
    wait_for(lambda: fleet.job(f"{array}_2")["Restarts"] == "1", "the requeue")
    let_it_act(controller)
    assert (fleet.job(f"{array}_1")["JobState"], fleet.job(f"{array}_1")["Restarts"]) == ("RUNNING", "0")


def test_a_job_that_allows_no_requeue_stays_and_is_reported(fleet, site):
    controller, agents = site.start(stuck_after="2s")
    job = fleet.start("--no-requeue", "-wn1")
    agents["n1"].change(faults=[fault()])
    (incident,) = wait_for(lambda: controller.get("incidents")["incidents"], "an incident")
    assert incident["kind"] == "stuck-drain"
    assert f"job {job} stays" in controller.node("n1")["obstacle"]
    assert (fleet.job(job)["JobState"], site.repaired()) == ("RUNNING", [])
    fleet.sandbox.run("scancel", job)
    wait_for(site.repaired, "the repair")


def test_a_degraded_node_finishes_its_job(fleet, site):
    controller, agents = site.start()
    end = site.folder / "end"
    job = fleet.start("--requeue", "-wn2", script=f"until [ -e {end} ]; do sleep 0.2; done")
    agents["n2"].on_request = mend_on_release
    agents["n2"].change(faults=[fault("gpu.thermal_slowdown", "degraded")])
    wait_for(lambda: fleet.drained() == ["n2"], "the drain")
    let_it_act(controller)
    assert (controller.node("n2")["work"], site.repaired()) == ([f"job {job}"], [])
    end.touch()
    controller.wait_for_phase("n2", "probation")
    assert (fleet.job(job)["JobState"], fleet.job(job)["Restarts"]) == ("COMPLETED", "0")
    wait_for(lambda: not fleet.drained(), "the resume")


def test_an_operators_drain_is_left_alone_before_ours_and_over_ours(fleet, site):
    controller, agents = site.start(breaker={"fleet": 4, "rack": 4})
    fleet.drain("n1", "ticket 7")
    agents["n1"].change(faults=[fault()])
    controller.order("quarantine", "n2")
    wait_for(lambda: fleet.reason("n2").startswith("backstay: "), "our drain")
    fleet.drain("n2", "ticket 8")
    controller.request("POST", "orders", {"verb": "release", "nodes": ["n2"], "reason": "a test"})
    let_it_act(controller)
    controller.restart()
    let_it_act(controller)
    assert (fleet.drained(), fleet.reason("n1"), fleet.reason("n2")) == (["n1", "n2"], "ticket 7", "ticket 8")
    assert "ticket 7" in controller.node("n1")["suspension"]
    assert site.repaired() == []

    fleet.scontrol("update", "nodename=n1", "state=resume")
    wait_for(lambda: fleet.reason("n1").startswith("backstay: "), "the fault to be acted on")


def test_a_maintenance_reservation_suspends_action(fleet, site):
    controller, agents = site.start()
    words = "reservationname=firmware nodes=n3 users=root starttime=now duration=60 flags=maint"
    fleet.scontrol("create", "reservation", *words.split())
    agents["n3"].change(faults=[fault()])
    wait_for(lambda: "firmware" in controller.node("n3")["suspension"], "the suspension")
    let_it_act(controller)
    assert fleet.drained() == []
    fleet.scontrol("delete", "reservation=firmware")
    wait_for(lambda: fleet.drained() == ["n3"], "the drain")


def test_advising_changes_nothing(fleet, site):
    controller, agents = site.start(enforce=False, tests={"bootstrap": True}, spares={"count": 1})
    job = fleet.start("--requeue", "-wn1")
    agents["n1"].change(faults=[fault()])
    controller.wait_for_phase("n1", "quarantined")
    let_it_act(controller)
    assert (fleet.drained(), fleet.job(job)["Restarts"], site.repaired()) == ([], "0", [])
    assert not any(agent.requests for agent in agents.values())


def test_the_breaker_holds_in_a_storm(fleet, site):
    controller, agents = site.start(NODES, breaker={"fleet": 1, "storm": 3}, repair={})
    job = fleet.start("--no-requeue", "-N4")
    for agent in agents.values():
        agent.fall_off_bus()
    wait_for(lambda: all(node["status"] == "failed" for node in controller.nodes().values()), "the faults")
    let_it_act(controller)
    assert len(fleet.drained()) <= 1
    (incident,) = controller.get("incidents?open=true")["incidents"]
    assert (incident["kind"], fleet.job(job)["JobState"]) == ("storm", "RUNNING")


def test_new_nodes_are_tested_and_a_spare_takes_a_lost_nodes_place(fleet, site):
    job = fleet.start("-wn1")
    controller, agents = site.start(tests={"bootstrap": True}, spares={"count": 1, "nodes": ["n4"]})
    for node, phase in {"n1": "healthy", "n2": "healthy", "n3": "healthy", "n4": "spare"}.items():
        controller.wait_for_phase(node, phase)
    wait_for(lambda: fleet.drained() == ["n4"], "only the spare to be out")
    assert list(agents["n2"].requests.values()) == ["bootstrap"]
    assert (done_in_slurm(controller, "n1"), fleet.job(job)["JobState"]) == ("", "RUNNING")
    agents["n2"].change(faults=[fault()])
    wait_for(lambda: fleet.drained() == ["n2"], "the spare to be released")
    wait_for(lambda: controller.get("audit?kind=capacity")["records"], "the time back to full size")


@pytest.mark.parametrize("command", ["scontrol reboot {node}", "true"])
def test_a_reboot_of_ours_does_not_strand_the_node(fleet, site, command):
    step = {"name": "reboot", "command": command.split(), "reboots": True}
    controller, agents = site.start(repair={"steps": [step]})
    agents["n3"].change(faults=[fault()])
    wait_for(lambda: "boot" in controller.node("n3")["waiting_for"], "the repair")
    if command != "true":
        wait_for(lambda: "REBOOT_ISSUED" in fleet.state("n3"), "Slurm to begin the reboot")
    let_it_act(controller)
    assert controller.node("n3")["suspension"] == ""
    fleet.boot("n3")
    # Slurm sets a node down that reboots unasked.
    wait_for(lambda: fleet.state("n3") == {"DOWN" if command == "true" else "IDLE", "DRAIN"}, "the boot")
    agents["n3"].reboot()
    controller.wait_for_phase("n3", "probation")
    assert fleet.job(fleet.start("-wn3"))["NodeList"] == "n3"


def test_a_reason_of_slurms_own_does_not_strand_the_node(fleet, site):
    controller, agents = site.start()
    job = fleet.start("--no-requeue", "-wn1")
    agents["n1"].on_request = mend_on_release
    agents["n1"].change(faults=[fault()])
    wait_for(lambda: fleet.drained() == ["n1"], "the drain")
    # What slurmstepd does when a process is stuck in the driver.
    fleet.drain("n[1-2]", "Kill task failed")
    wait_for(lambda: fleet.reason("n1").endswith("Slurm said Kill task failed"), "our reason")
    fleet.sandbox.run("scancel", job)
    controller.wait_for_phase("n1", "probation")
    wait_for(lambda: fleet.drained() == ["n2"], "the resume")


def test_the_retest_reservation_keeps_a_waiting_job_off(fleet, site):
    controller, _ = site.start(
        tests={"bootstrap": False, "fabric": True}, probe={"python": str(fleet.worker)}
    )
    controller.order("quarantine", "n1")
    wait_for(lambda: fleet.drained() == ["n1"], "the drain")
    waiting = fleet.queue("-N4")
    fleet.slow.touch()
    controller.order("retest", "n1")
    wait_for(lambda: len(fleet.probes_started()) >= 2, "the probe")
    let_it_act(controller)
    assert fleet.probes_started()[0][::3] == ["n1", "backstay-retest"]
    assert (fleet.drained(), fleet.job(waiting)["JobState"]) == ([], "PENDING")
    assert not controller.node("n1")["busy"]

    controller.restart()
    fleet.slow.unlink()
    let_it_act(controller)
    controller.wait_for_phase("n1", "healthy", "probation")
    fleet.wait_for_job(waiting, "RUNNING")
    assert "backstay-retest" not in fleet.scontrol("show", "reservation")
    assert controller.get("probes")["probes"][0]["status"] == "healthy"


def test_a_fault_during_an_outage_of_slurm_is_acted_on_afterwards(fleet, site):
    controller, agents = site.start()
    fleet.stop_daemon("slurmctld")
    try:
        agents["n4"].change(faults=[fault()])
        controller.wait_for_phase("n4", "quarantined")
        wait_for(lambda: controller.get("status")["scheduler_error"], "the outage to show")
        assert (len(controller.nodes()), site.repaired()) == (4, [])
    finally:
        fleet.start_controller()
    fleet.sandbox.wait_for_port(6817)
    wait_for(site.repaired, "the repair")
    assert (fleet.drained(), site.repaired()) == (["n4"], ["n4"])
