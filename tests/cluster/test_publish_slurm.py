"""Speed class and risk as features of a real Slurm, and jobs that gain by them without calling `place`."""

from contextlib import contextmanager

import pytest
from controller_process import Controller
from sandbox import NODES, REPOSITORY, wait_for
from slurm_fleet import CONF, Fleet

CONFIG = {"scheduler": "slurm", "enforce": True, "publish": True, "look_every": "500ms"}
CONFIG |= {"tests": {"bootstrap": False}}
GOOD = "backstay-not-slow&backstay-risk-low"
OURS = {
    "n1": "backstay-speed-slow,backstay-risk-low",
    "n2": "backstay-speed-fast,backstay-not-slow,backstay-risk-high",
    "n3": "backstay-speed-fast,backstay-not-slow,backstay-risk-low",
    "n4": "backstay-not-slow,backstay-risk-low",
}


@pytest.fixture(scope="module")
def fleet(sandbox):
    return Fleet(sandbox)


def reconfigure(fleet, conf):
    fleet.stop_daemon("slurmctld")
    fleet.sandbox.write("slurm/slurm.conf", conf.format(s=fleet.folder))
    fleet.start_controller()
    fleet.wait_until_idle()


@contextmanager
def configured(fleet, conf):
    reconfigure(fleet, conf)
    try:
        yield
    finally:
        reconfigure(fleet, CONF)


def await_ours(fleet):
    for node, ours in OURS.items():
        wait_for(lambda n=node, o=ours: fleet.features(n)[1].endswith(f",{o}"), f"the features of {node}")


@pytest.fixture
def controller(fleet, tmp_path):
    """n1 is slow, n2 is just back from a fault, n3 is fast, and n4 was never measured."""
    fleet.reset()
    with Controller(tmp_path, CONFIG, sandbox=fleet.sandbox) as controller:
        controller.enrol(*NODES)
        controller.tell_speeds(n1=0.8, n2=1.0, n3=1.0)
        controller.fail_and_return("n2")
        await_ours(fleet)
        fleet.wait_until_idle()
        yield controller


def test_jobs_that_ask_get_the_good_nodes(fleet, controller):
    assert fleet.nodes_given("-N2") == ["n1", "n2"]
    assert fleet.nodes_given("-N2", f"--constraint={GOOD}") == ["n3", "n4"]
    assert fleet.nodes_given("-N2", f"--prefer={GOOD}") == ["n3", "n4"]
    assert fleet.nodes_given("--constraint=backstay-speed-fast&backstay-risk-low") == ["n3"]
    where = ["--wait", "-N2", "-owhere", "--wrap", "echo $SLURM_JOB_NODELIST"]
    fleet.sandbox.run("sbatch", *where, env={"SBATCH_CONSTRAINT": GOOD})
    assert fleet.sandbox.sh("cat where") == "n[3-4]\n"
    assert not [key for node in controller.nodes().values() for key in node["labels"] if "backstay" in key]


def test_the_shipped_filter_makes_it_the_default_and_turns_no_job_away(fleet, controller):
    fleet.sandbox.write("slurm/cli_filter.lua", (REPOSITORY / "deploy/slurm/cli_filter.lua").read_text())
    with configured(fleet, CONF + "CliFilterPlugins=lua\n"):
        await_ours(fleet)
        assert fleet.nodes_given("-N2") == ["n3", "n4"]
        assert fleet.nodes_given("--partition=train") in (["n3"], ["n4"])
        assert len(fleet.nodes_given("-N3")) == len(fleet.nodes_given("--ntasks=20")) == 3
        assert fleet.nodes_given("--constraint=backstay-speed-slow") == ["n1"]


def test_the_sites_features_stay_and_ours_come_back_and_go(fleet, controller):
    fleet.scontrol("update", "nodename=n1", "AvailableFeatures=z,mode=b,a", "ActiveFeatures=a,z")
    await_ours(fleet)
    assert fleet.features("n1") == (f"z,mode=b,a,{OURS['n1']}", f"a,z,{OURS['n1']}")
    fleet.scontrol("reconfigure")
    await_ours(fleet)
    controller.kill()
    reconfigure(fleet, CONF)
    assert fleet.features("n2") == ("ib,rack-a",) * 2
    controller.start()
    await_ours(fleet)

    controller.configure(CONFIG | {"publish": False})
    controller.restart()
    wait_for(lambda: "has been removed" in controller.log(), "the removal")
    assert {fleet.features(node) for node in NODES} == {("ib,rack-a",) * 2}


def test_with_ours_in_slurm_conf_a_reconfiguration_holds_no_job(fleet, controller):
    with configured(fleet, CONF.replace("ib,rack-a", "ib,rack-a,backstay-not-slow,backstay-risk-low")):
        await_ours(fleet)
        first = fleet.start("-N4", "--exclusive")
        waiting = fleet.queue("-N2", f"--constraint={GOOD}")
        fleet.scontrol("reconfigure")
        await_ours(fleet)
        assert fleet.features("n1") == (f"ib,rack-a,{OURS['n1']}",) * 2
        fleet.sandbox.run("scancel", first)
        fleet.wait_for_job(waiting, "RUNNING")
        assert fleet.job(waiting)["NodeList"] == "n[3-4]"
        fleet.reset()


def test_under_a_plug_in_it_writes_nothing_and_says_why(fleet, tmp_path):
    fleet.sandbox.write("slurm/helpers.conf", "Feature=mig Helper=/bin/true\n")
    with (
        configured(fleet, CONF + "NodeFeaturesPlugins=node_features/helpers\n"),
        Controller(tmp_path, CONFIG, sandbox=fleet.sandbox) as controller,
    ):
        error = wait_for(lambda: controller.get("status")["publish_error"], "the refusal")
        assert error.startswith("n[1-4]: Slurm runs node_features/helpers")
        assert "out of date: n[1-4]" in controller.backstay("node", "list", check=False).stdout
        assert "backstay" not in fleet.scontrol("show", "node").replace(str(fleet.folder), "")
