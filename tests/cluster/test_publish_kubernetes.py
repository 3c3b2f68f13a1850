"""Speed class and risk as labels, and pods that the real scheduler places by them without `place`."""

import re

import pytest
from controller_process import Controller
from kubernetes_cluster import DEPLOY, IN_CLUSTER, RBAC
from sandbox import wait_for

CONFIG = {"scheduler": "kubernetes", "enforce": True, "publish": True, "look_every": "1s"}
CONFIG |= {"tests": {"bootstrap": False}}
NAMES = [f"n{number}" for number in range(1, 9)]
# n7 is fast, and n8 was never measured.
PUBLISHED = dict.fromkeys(NAMES[:5], ("slow", "low"))
PUBLISHED |= {"n6": ("fast", "high"), "n7": ("fast", "low"), "n8": (None, "low")}
GOOD = [
    {"key": "backstay/speed", "operator": "NotIn", "values": ["slow"]},
    {"key": "backstay/risk", "operator": "NotIn", "values": ["raised", "high"]},
]


@pytest.fixture
def controller(sandbox, kubernetes, kubelet_and_scheduler, tmp_path):
    kubernetes.clear()
    kubernetes.add_nodes(*NAMES, labels={"rack": "a"})
    with Controller(tmp_path, CONFIG, sandbox=sandbox, env=IN_CLUSTER) as controller:
        controller.enrol(*NAMES)
        controller.tell_speeds(**dict.fromkeys(NAMES[:5], 0.8), n6=1.0, n7=1.0)
        controller.fail_and_return("n6")
        await_labels(kubernetes, PUBLISHED)
        yield controller


def await_labels(kubernetes, wanted):
    def shown():
        nodes = [node["metadata"] for node in kubernetes.call("GET", "nodes")["items"]]
        assert all(node["labels"]["rack"] == "a" for node in nodes)
        return {
            n["name"]: (n["labels"].get("backstay/speed"), n["labels"].get("backstay/risk")) for n in nodes
        }

    wait_for(lambda: shown() == wanted, "the labels")


def test_pods_that_ask_get_the_good_nodes_and_others_when_those_are_taken(kubernetes, controller):
    preferred = [{"weight": 100, "preference": {"matchExpressions": GOOD}}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    assert kubernetes.nodes_given(2, affinity=affinity) == ["n7", "n8"]
    assert kubernetes.nodes_given(3, affinity=affinity)[1:] == ["n7", "n8"]
    assert kubernetes.nodes_given(1, nodeSelector={"backstay/speed": "fast", "backstay/risk": "low"}) == [
        "n7"
    ]
    assert all(node["labels"] == {"rack": "a"} for node in controller.nodes().values())


def test_the_shipped_profile_makes_it_the_default(sandbox, kubernetes, controller):
    profile = (DEPLOY / "scheduler.yaml").read_text().replace("default-scheduler", "second")
    profile = re.sub(r"/etc/\S+", f"{sandbox.env['HOME']}/.kube/config", profile)
    path = sandbox.write("scheduler.yaml", profile + "leaderElection: {leaderElect: false}\n")
    sandbox.start("second-scheduler", "kube-scheduler", f"--config={path}", "--secure-port=0")
    assert kubernetes.nodes_given(2, schedulerName="second") == ["n7", "n8"]


def test_a_refusal_is_shown_and_the_labels_come_back_and_go(kubernetes, controller):
    role = f"{RBAC}/clusterroles/backstay-controller"
    rules = kubernetes.call("GET", role)["rules"]
    kubernetes.call("PATCH", role, {"rules": [rule | {"verbs": ["list", "watch"]} for rule in rules]})
    try:
        kubernetes.kubectl("label", "--overwrite", "node", "n1", "backstay/speed=odd", "backstay/risk-")
        error = wait_for(lambda: controller.get("status")["publish_error"], "the refusal")
        assert error.startswith("n1: the API server answered 403")
    finally:
        kubernetes.call("PATCH", role, {"rules": rules})
    await_labels(kubernetes, PUBLISHED)
    wait_for(lambda: controller.get("status")["publish_error"] is None, "the end of the refusal")

    controller.configure(CONFIG | {"publish": False})
    controller.restart()
    await_labels(kubernetes, dict.fromkeys(NAMES, (None, None)))
