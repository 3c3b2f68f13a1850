"""The controller against a real API server, scheduler and controller manager, with the shipped rights and a
service account's token. The kubelet is a stand-in."""

import base64
import json
import time
from contextlib import ExitStack, closing

import pytest
from agent_process import RealAgent
from controller_process import Agent, Controller, fault
from kubernetes_cluster import IN_CLUSTER, RBAC
from sandbox import wait_for

CONFIG = {
    "scheduler": "kubernetes",
    "enforce": True,
    "look_every": "1s",
    "stuck_after": "3s",
    "tests": {"bootstrap": False},
    "breaker": {"fleet": 1000, "rack": 1000, "storm": 1000},
}
FREE = {"taints": [], "cordoned": False}
HELD = {"taints": ["backstay/hold"], "cordoned": True}


@pytest.fixture(scope="module", autouse=True)
def control_plane(kubernetes, kubelet_and_scheduler):
    kubernetes.start_controllers("job,disruption")


@pytest.fixture
def stack(kubernetes):
    kubernetes.clear()
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(sandbox, stack, tmp_path_factory):
    def start(env=IN_CLUSTER, **config):
        folder = tmp_path_factory.mktemp("controller")
        return stack.enter_context(Controller(folder, CONFIG | config, sandbox=sandbox, env=env))

    return start


def enrol(stack, controller, *names):
    agents = [stack.enter_context(Agent(controller, name)) for name in names]
    for name in names:
        controller.wait_for_phase(name, "healthy")
    return agents


def marks_of(node):
    taints = [taint["key"] for taint in node["spec"].get("taints", [])]
    return {"taints": taints, "cordoned": node["spec"].get("unschedulable", False)}


def condition_of(node):
    return next((one for one in node["status"]["conditions"] if one["type"] == "BackstayFault"), {})


def held(kubernetes):
    return {
        node["metadata"]["name"]
        for node in kubernetes.call("GET", "nodes")["items"]
        if marks_of(node) == HELD
    }


def await_marks(kubernetes, name, marks):
    wait_for(lambda: marks_of(kubernetes.node(name)) == marks, f"{name} to have {marks}")


def await_looks(controller, count=2):
    for _ in range(count):
        last = controller.get("status")["last_look"]
        wait_for(lambda last=last: controller.get("status")["last_look"] != last, "another look")


def add_running_pod(kubernetes, name, node, **more):
    kubernetes.add_pod(name, node, **more)
    wait_for(lambda: kubernetes.pods()[name]["status"]["phase"] == "Running", f"{name} to run")


def open_incidents(controller):
    return controller.get("incidents?open=true")["incidents"]


def test_a_fault_takes_a_node_out_and_a_retest_brings_it_back(sandbox, kubernetes, stack, start, tmp_path):
    kubernetes.add_nodes("n1", labels={"topology.k8s.aws/network-node-layer-3": "nn-7"})
    kubernetes.kubectl("taint", "node", "n1", "theirs=1:PreferNoSchedule")
    add_running_pod(kubernetes, "ml/cpu", "n1", gpus=0)
    job = {"containers": [{"name": "c", "image": "none", "resources": {"limits": {"nvidia.com/gpu": 8}}}]}
    spec = {"template": {"spec": job | {"restartPolicy": "Never"}}}
    kubernetes.call(
        "POST", "/apis/batch/v1/namespaces/ml/jobs", {"metadata": {"name": "train"}, "spec": spec}
    )
    stack.callback(kubernetes.kubectl, "delete", "-nml", "job/train")

    def trainers():
        pods = [pod for name, pod in kubernetes.pods().items() if name.startswith("ml/train")]
        return [pod["spec"].get("nodeName") for pod in pods]

    wait_for(lambda: trainers() == ["n1"], "the job to start")
    go = tmp_path / "go"
    reset = {"name": "reset", "command": ["sh", "-c", f"until test -e {go}; do sleep 0.2; done"]}
    controller = start(repair={"steps": [reset]})
    agent = stack.enter_context(RealAgent(tmp_path, controller.url, "n1", sandbox=sandbox))
    assert controller.wait_for_phase("n1", "healthy")["labels"]["rack"] == "nn-7"

    agent.fall_off_bus()
    controller.wait_for_phase("n1", "repair")
    node = kubernetes.node("n1")
    assert marks_of(node) == {"taints": ["theirs", "backstay/hold"], "cordoned": True}
    assert condition_of(node)["status"] == "True" and "bus" in condition_of(node)["message"]
    assert "ml/cpu" in kubernetes.pods()
    wait_for(lambda: trainers() == [None], "the job's next pod to wait, though n1 is empty")
    kubernetes.add_nodes("n2")
    wait_for(lambda: trainers() == ["n2"], "the job to move")

    go.touch()
    controller.wait_for_phase("n1", "probation")
    wait_for(lambda: condition_of(kubernetes.node("n1"))["status"] == "False", "the condition to clear")
    node = kubernetes.node("n1")
    assert marks_of(node) == {"taints": ["theirs"], "cordoned": False}
    assert node["metadata"]["labels"]["backstay/phase"] == "probation"
    assert not node["metadata"].get("annotations")
    kubernetes.add_pod("ml/next", gpus=8)
    wait_for(lambda: kubernetes.pods()["ml/next"]["spec"].get("nodeName") == "n1", "work to come back")
    did = " ".join(record["text"] for record in controller.get("audit?node=n1&kind=scheduler")["records"])
    assert "evicted pod ml/train" in did and "uncordoned" in did


def test_while_it_advises_it_changes_nothing(kubernetes, stack, start):
    kubernetes.add_nodes("n1")
    add_running_pod(kubernetes, "ml/gpu", "n1")
    before = kubernetes.node("n1")
    controller = start(enforce=False)
    enrol(stack, controller, "n1")[0].change(faults=[fault()])
    controller.wait_for_phase("n1", "quarantined")
    await_looks(controller)
    assert kubernetes.node("n1") == before and "ml/gpu" in kubernetes.pods()


def test_an_operators_cordon_is_left_alone_and_a_lifted_one_of_ours_is_put_back(kubernetes, stack, start):
    kubernetes.add_nodes("before", "after", "lifted")
    add_running_pod(kubernetes, "ml/gpu", "before")
    controller = start()
    before, *_ = enrol(stack, controller, "before", "after", "lifted")
    kubernetes.kubectl("cordon", "before")
    before.change(faults=[fault()])
    controller.order("quarantine", "after", "lifted")
    wait_for(lambda: held(kubernetes) == {"after", "lifted"}, "the holds")
    kubernetes.kubectl("uncordon", "lifted")
    await_marks(kubernetes, "lifted", HELD)
    claim = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "after"},
        "spec": {"unschedulable": True},
    }
    kubernetes.sandbox.run("kubectl", "apply", "--server-side", "--filename=-", stdin=json.dumps(claim))
    wait_for(lambda: "cordoned by kubectl" in controller.node("after")["suspension"], "the claim to be seen")

    controller.order("release", "before", "after")
    await_looks(controller)
    assert marks_of(kubernetes.node("before")) == {"taints": [], "cordoned": True}
    assert marks_of(kubernetes.node("after"))["cordoned"] and "ml/gpu" in kubernetes.pods()
    kubernetes.kubectl("uncordon", "after")
    await_marks(kubernetes, "after", FREE)


def test_a_disruption_budget_is_respected_and_the_stuck_drain_is_reported(kubernetes, stack, start):
    kubernetes.add_nodes("n1")
    add_running_pod(kubernetes, "ml/guarded", "n1", labels={"app": "guarded"})
    add_running_pod(kubernetes, "ml/loose", "n1")
    kubernetes.kubectl("create", "-nml", "pdb", "keep-one", "--selector=app=guarded", "--min-available=1")
    controller = start()
    enrol(stack, controller, "n1")[0].change(faults=[fault()])
    (incident,) = wait_for(lambda: open_incidents(controller), "an incident")
    assert incident["kind"] == "stuck-drain" and "ml/guarded" in incident["summary"]
    assert "keep-one" in controller.node("n1")["obstacle"]
    wait_for(lambda: list(kubernetes.pods()) == ["ml/guarded"], "the other pod to go")

    kubernetes.kubectl("delete", "-nml", "pdb", "keep-one")
    wait_for(lambda: not kubernetes.pods(), "the pod to go")
    wait_for(lambda: all(one["kind"] != "stuck-drain" for one in open_incidents(controller)), "its end")


def test_each_namespace_has_its_own_time_and_a_degraded_node_keeps_its_work(kubernetes, stack, start):
    kubernetes.add_nodes("n1", "n2")
    for name, node in {"ml/a": "n1", "late/b": "n1", "patient/c": "n1", "ml/d": "n2"}.items():
        add_running_pod(kubernetes, name, node)
    modes = {"late": {"when": "by-deadline", "deadline": "10s"}, "patient": {"when": "when-finished"}}
    controller = start(kubernetes={"eviction_by_namespace": modes})
    failed, degraded = enrol(stack, controller, "n1", "n2")
    began = time.monotonic()
    degraded.change(faults=[fault("gpu.hot", "degraded")])
    failed.change(faults=[fault()])
    wait_for(lambda: "late/b" not in kubernetes.pods(), "the deadline")
    assert time.monotonic() - began >= 10
    wait_for(lambda: controller.node("n1")["work"] == ["patient/c"], "what is left to be known")
    assert set(kubernetes.pods()) == {"patient/c", "ml/d"} and held(kubernetes) == {"n1", "n2"}
    assert controller.node("n1")["phase"] == "quarantined" and not open_incidents(controller)

    kubernetes.call("PATCH", "namespaces/patient/pods/c/status", {"status": {"phase": "Succeeded"}})
    controller.wait_for_phase("n1", "needs-human")  # its retest fails, since the fault is still there


def test_a_driver_upgrade_suspends_action_until_it_is_done(kubernetes, stack, start):
    state = "nvidia.com/gpu-driver-upgrade-state"
    kubernetes.add_nodes("n1", labels={state: "pod-restart-required"})
    controller = start()
    stack.enter_context(Agent(controller, "n1")).change(faults=[fault()])
    wait_for(lambda: "GPU Operator" in (controller.node("n1") or {}).get("suspension", ""), "the upgrade")
    await_looks(controller)
    assert marks_of(kubernetes.node("n1")) == FREE
    kubernetes.kubectl("label", "--overwrite", "node", "n1", f"{state}=upgrade-done")
    await_marks(kubernetes, "n1", HELD)


def quiet_agents(controller, names):
    agents = [Agent(controller, name) for name in names]
    assert all(agent.send() == 200 for agent in agents)
    healthy = "nodes?phase=healthy"
    wait_for(lambda: len(controller.get(healthy)["nodes"]) == len(names), "every node to be enrolled")
    return agents


def fail(agents):
    for agent in agents:
        agent.change(faults=[fault()])
        assert agent.send() == 200


def test_the_breaker_holds_in_a_storm_and_names_the_rack(kubernetes, stack, start):
    names = [f"n{i}" for i in range(40)]
    for first in range(0, 40, 10):
        kubernetes.add_nodes(
            *names[first : first + 10], labels={"fabric.topograph.run/tier-0": f"leaf{first}"}
        )
    controller = start(breaker={"fleet": 3, "rack": 3, "storm": 6})
    fail(quiet_agents(controller, names)[10:20])

    def storm():
        return next((one for one in open_incidents(controller) if one["kind"] == "storm"), {})

    wait_for(lambda: "leaf10" in json.dumps(storm().get("common_causes")), "the storm's cause")
    await_looks(controller)
    assert 1 <= len(held(kubernetes)) <= 3


def test_a_burst_is_held_in_a_cluster_of_several_pages_and_no_node_outside_the_selector(kubernetes, start):
    names = [f"n{i}" for i in range(450)]
    kubernetes.add_nodes(*names, labels={"pool": "gpu"})
    kubernetes.add_nodes("outside")
    controller = start(kubernetes={"node_selector": "pool in (gpu, more)"})
    agents = quiet_agents(controller, names[:150])
    wait_for(lambda: len(controller.nodes()) == 450, "every page")
    kubernetes.add_pod("ml/work", "n75")
    fail([Agent(controller, "outside"), *agents])
    wait_for(lambda: held(kubernetes) == set(names[:150]), "the holds")
    wait_for(lambda: not kubernetes.pods(), "the eviction")


def test_many_new_nodes_are_tested_together(kubernetes, start):
    names = [f"n{i}" for i in range(24)]
    kubernetes.add_nodes(*names)
    controller = start(tests={"bootstrap": True, "at_once": 24})
    wait_for(lambda: len(controller.nodes()) == 24, "a look")
    assert all(Agent(controller, name).send() == 200 for name in names)
    wait_for(lambda: held(kubernetes) == set(names), "the holds")
    await_looks(controller)
    assert len(controller.get("nodes?phase=bootstrap")["nodes"]) == 24


def test_a_rotated_token_is_taken_up_and_an_outage_is_made_good(kubernetes, stack, start):
    kubernetes.add_nodes("n1", "n2")
    old = kubernetes.log_in_as_controller()
    controller = start()
    first, second = enrol(stack, controller, "n1", "n2")
    kubernetes.log_in_as_controller()
    wait_for(lambda: kubernetes.request("GET", "nodes", token=old)[0] == 401, "the old token to lapse")
    first.change(faults=[fault()])
    await_marks(kubernetes, "n1", HELD)
    assert "401" not in controller.log()

    kubernetes.kill_api_server()
    second.change(faults=[fault()])
    wait_for(lambda: "cannot reach" in controller.node("n2")["obstacle"], "the outage to be noticed")
    kubernetes.start_api_server()
    await_marks(kubernetes, "n2", HELD)
    kubernetes.add_nodes("n3")
    wait_for(lambda: controller.node("n3"), "a new node to be seen")


@pytest.mark.parametrize("how", ["files", "data", "plug-in"])
def test_it_logs_in_by_a_kubeconfig_with_a_client_certificate(sandbox, kubernetes, start, how):
    files = {"client-certificate": "client.crt", "client-key": "sa.key"}
    pem = {key: (sandbox.root / name).read_text() for key, name in files.items()}
    status = {"clientCertificateData": pem["client-certificate"], "clientKeyData": pem["client-key"]}
    users = {
        "files": files,
        "data": {f"{key}-data": base64.b64encode(text.encode()).decode() for key, text in pem.items()},
        "plug-in": {"exec": {"command": "printf", "args": ["%s", json.dumps({"status": status})]}},
    }
    cluster = {"server": "https://127.0.0.1:6443", "certificate-authority": "certs/apiserver.crt"}
    config = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": cluster | {"tls-server-name": "kubernetes.default"}}],
        "users": [{"name": "u", "user": users[how]}],
    }
    kubernetes.add_nodes("n1")
    controller = start(env={"KUBECONFIG": str(sandbox.write("kubeconfig", json.dumps(config)))})
    wait_for(lambda: controller.node("n1"), "the node to be seen")


def test_each_right_is_needed_and_its_lack_is_named(kubernetes, stack, start):
    rights = stack.enter_context(
        closing(kubernetes.without_each_right(f"{RBAC}/clusterroles/backstay-controller"))
    )
    for verb, resource in rights:
        kubernetes.clear()
        kubernetes.add_nodes("n1")
        kubernetes.add_pod("ml/gpu", "n1")
        controller = start()
        fail([Agent(controller, "n1")])

        def complaints(controller=controller):
            return f"{controller.get('status')['scheduler_error']} {controller.node('n1')['obstacle']}"

        lack = f'cannot {verb} resource "{resource}"'
        wait_for(lambda lack=lack, complaints=complaints: lack in complaints(), lack)
        controller.kill()
