"""The real kube-scheduler puts pods where `place` said."""

import json
import re

import pytest
from controller_process import Controller
from kubernetes_cluster import IN_CLUSTER
from sandbox import REPOSITORY, wait_for

LEAVES = {"a": ["n1", "n2"], "b": ["n3", "n4"], "c": ["n5", "n6"]}
HEALTH = "host,speed\nn1,0.7\nn2,1\nn3,1\nn4,1\nn5,0.92\nn6,0.92\n"


@pytest.fixture
def cluster(kubernetes, kubelet_and_scheduler):
    kubernetes.clear()
    for leaf, names in LEAVES.items():
        labels = {"fabric.topograph.run/tier-0": leaf, "fabric.topograph.run/tier-1": "spine"}
        kubernetes.add_nodes(*names, labels=labels)
    # Among equals the scheduler draws lots. It favours the nodes that have the image.
    for name in LEAVES["a"]:
        images = [{"names": ["none:latest"], "sizeBytes": 20 << 30}]
        kubernetes.call("PATCH", f"nodes/{name}/status", {"status": {"images": images}})
    kubernetes.sandbox.write("health.csv", HEALTH)
    return kubernetes


def place(cluster, flags, check=True, listing="kubectl get nodes -o json"):
    return cluster.sandbox.run("sh", "-c", f"{listing} | backstay place --topology - {flags}", check=check)


def nodes_placed(cluster, flags, **options):
    """Where the pods are bound, which must be where the host file says."""
    said = place(cluster, f"{flags} --format hostfile", **options).stdout.split()
    affinity = json.loads(place(cluster, f"{flags} --format affinity", **options).stdout)
    given = cluster.nodes_given(len(said), affinity=affinity)
    assert given == sorted(said)
    return given


def test_pods_get_the_fast_leaf(cluster):
    wait_for(lambda: cluster.nodes_given(2) == ["n1", "n2"], "the scheduler to go by the image")
    for listing in ("kubectl get nodes -o json", "kubectl get --raw /api/v1/nodes"):
        assert nodes_placed(cluster, "--health health.csv --nodes 2", listing=listing) == ["n3", "n4"]


def test_busy_and_cordoned_nodes_are_left_out(cluster):
    cluster.add_pod("ml/web", "n5", gpus=0)
    cluster.add_pod("ml/train", "n3", gpus=1)
    asking = "--health health.csv --scheduler kubernetes --nodes"
    assert nodes_placed(cluster, f"{asking} 4") == ["n2", "n4", "n5", "n6"]
    cluster.kubectl("cordon", "n4")
    assert nodes_placed(cluster, f"{asking} 3") == ["n2", "n5", "n6"]
    assert "n4" not in place(cluster, "--nodes 5 --format hostfile").stdout
    refused = place(cluster, f"{asking} 5 --format affinity", check=False)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "busy" in refused.stderr and "n4" in refused.stderr


def test_health_comes_from_a_controller(cluster, tmp_path):
    # It only advises, so the scheduler itself would still use the quarantined node.
    config = {"scheduler": "kubernetes", "look_every": "1s"}
    with Controller(tmp_path, config, sandbox=cluster.sandbox, env=IN_CLUSTER) as controller:
        controller.enrol(*(name for names in LEAVES.values() for name in names))
        controller.tell_speeds(n1=1.0, n2=1.0, n3=1.0, n4=0.7, n5=0.99, n6=0.99)
        controller.order("quarantine", "n1")
        wait_for(lambda: cluster.nodes_given(2) == ["n1", "n2"], "the scheduler to go by the image")
        wait_for(lambda: not any(node["busy"] for node in controller.nodes().values()), "a look")
        flags = f"--controller {controller.url} --nodes"
        assert nodes_placed(cluster, f"{flags} 2") == ["n5", "n6"]
        assert "quarantined" in place(cluster, f"{flags} 6", check=False).stderr


def test_the_manuals_recipe_confines_a_job(cluster):
    (recipe,) = re.findall(r"```sh\n(affinity=.*?)```", (REPOSITORY / "docs/place.md").read_text(), re.DOTALL)
    container = {"name": "c", "image": "none", "resources": {"limits": {"nvidia.com/gpu": 8}}}
    spec = {"parallelism": 4, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train"}, "spec": spec}
    cluster.sandbox.write("job.yaml", json.dumps(job))
    cluster.start_controllers("job")
    cluster.kubectl("cordon", "n1")
    cluster.sandbox.run("sh", "-c", recipe)

    def bound():
        pods = [pod for name, pod in cluster.pods().items() if name.startswith("default/")]
        return {pod["spec"].get("nodeName") for pod in pods}

    # Unaided, the first pod would go to n2, which has the image.
    wait_for(lambda: bound() == {"n3", "n4", "n5", "n6"}, "the pods to be bound")
    cluster.kubectl("delete", "job", "train", "--wait=false")
