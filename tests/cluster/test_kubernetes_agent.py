"""The chart's DaemonSet against a real API server and DaemonSet controller. No container runs: the pod's
command is started by the test."""

import json

import pytest
from helm_chart import Chart
from kubernetes_cluster import create
from sandbox import wait_for

CLIENT, EXPORTER = "nvidia.com/gpu.deploy.client", "nvidia.com/gpu.deploy.dcgm-exporter"


@pytest.fixture(scope="module")
def daemon_set(sandbox, kubernetes):
    Chart(kubernetes, "ml").apply("agent", controller={"enabled": False})
    return kubernetes.call("GET", "/apis/apps/v1/namespaces/ml/daemonsets/backstay-agent")


def pods_by_node(sandbox):
    """Leaves out those that were told to end: with no kubelet, they stay listed."""
    pods = {}
    for pod in json.loads(sandbox.sh("kubectl get pods -nml -ojson"))["items"]:
        required = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        if "deletionTimestamp" not in pod["metadata"]:
            pods[required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]] = pod["metadata"]["name"]
    return pods


def test_it_runs_on_the_operators_nodes_and_leaves_for_a_driver_upgrade(sandbox, kubernetes, daemon_set):
    taints = {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}
    create(sandbox, "Node", "new", {CLIENT: "true", EXPORTER: "true"}, spec=taints)
    create(sandbox, "Node", "old", {EXPORTER: "true"})
    create(sandbox, "Node", "no-gpu")
    kubernetes.start_controllers("daemonset")
    wait_for(lambda: set(pods_by_node(sandbox)) == {"new", "old"}, "a pod for each GPU node")
    for node, pod in pods_by_node(sandbox).items():
        create(sandbox, "Binding", pod, target={"name": node})  # as the scheduler would

    sandbox.sh(f"kubectl label --overwrite node new {CLIENT}=paused-for-driver-upgrade")
    sandbox.sh(f"kubectl label --overwrite node old {EXPORTER}=paused-for-mig-change")
    wait_for(lambda: not pods_by_node(sandbox), "the pods to leave")


def test_its_command_passes_its_probes_with_no_driver_and_takes_the_nodes_name(sandbox, daemon_set):
    (container,) = daemon_set["spec"]["template"]["spec"]["containers"]
    name = next(variable["name"] for variable in container["env"] if "valueFrom" in variable)
    scratch = ["--state", sandbox.folder("state"), "--dcgm", "off"]
    sandbox.start("agent", *container["command"], *scratch, env={name: "gpu-7"})
    port = container["ports"][0]["containerPort"]
    sandbox.wait_for_port(port)

    def get(path):
        code = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())"
        return sandbox.run("python3", "-c", code, f"http://127.0.0.2:{port}{path}").stdout

    for probe in ["readinessProbe", "livenessProbe"]:
        assert get(container[probe]["httpGet"]["path"]).strip() == "ok"
    wait_for(lambda: json.loads(get("/state"))["host"] == "gpu-7", "the node's name")
