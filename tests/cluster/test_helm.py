"""The Helm chart on a real API server. No kubelet runs, so stand_in_pod.py starts the pods' real commands.
The Prometheus Operator's resources are declared without a schema."""

import json
import re

import pytest
import yaml
from helm_chart import CHART, DRILLS, Chart
from sandbox import REPOSITORY, wait_for
from stand_in_pod import Pod
from stand_ins import XID_79

# Not the manual's, so that a namespace written into a template is found.
SPACE = "gpu-health"
SECRETS = f"""
backstay controller init --trust trust --name backstay-controller.{SPACE}.svc --agents 'n[1-2]'
kubectl -n {SPACE} create secret generic backstay-trust \
  --from-file trust/server.pem --from-file trust/server.key --from-file trust/tokens.json
kubectl -n {SPACE} create secret generic backstay-agents --from-file trust/ca.pem --from-file trust/agents
"""
ACCESS = "--controller https://localhost:9478 --ca-file trust/ca.pem --token-file trust/reader.token".split()
# A file stands for the node's kernel log, and nothing else of this machine is checked.
SITE = {
    "agent": {"extraArgs": ["--kernel-log=/var/log/pods/kern.log", "--only=kernel", "--dcgm=off"]},
    "controller": {"config": {"look_every": "1s", "tests": {"bootstrap": False}}},
}
MONITORING = {"podMonitors": True, "rules": True, "dashboard": True, "jobPods": {"app": "train"}}
EVERYTHING = {"enforce": True, "probes": {"enabled": True}, "drills": DRILLS, "monitoring": MONITORING}
OPERATORS_KINDS = {
    f"{kind.lower()}s.monitoring.coreos.com": kind for kind in ("PodMonitor", "PrometheusRule")
}


@pytest.fixture(scope="module")
def chart(sandbox, kubernetes):
    chart = Chart(kubernetes, SPACE)
    kubernetes.declare(OPERATORS_KINDS, "v1")
    kubernetes.kubectl("create", "namespace", DRILLS["namespace"])
    sandbox.sh(SECRETS)
    return chart


def get(kubernetes, what):
    return json.loads(kubernetes.kubectl("get", f"--namespace={SPACE}", "--output=json", what))


def template_of(kubernetes, what):
    spec = get(kubernetes, what)["spec"]
    return (spec["jobTemplate"]["spec"] if "jobTemplate" in spec else spec)["template"]


@pytest.fixture
def start(sandbox, kubernetes):
    """Starts a pod, in the place of the one that it has started of the same object."""
    running = {}

    def stop(name):
        if process := running.pop(name, None):
            print((sandbox.root / "log" / name).read_text())
            if process.poll() is None:
                sandbox.signal(name, "TERM")
            assert process.wait(60) == 0

    def start(what, node):
        pod = Pod(kubernetes, SPACE, template_of(kubernetes, what)["spec"], node)
        stop(pod.name)
        process = running[pod.name] = sandbox.start_known(pod.name, *pod.words())
        listening = f"ss -Hltn sport = :{pod.container['ports'][0]['containerPort']}"
        wait_for(lambda: process.poll() is not None or sandbox.sh(listening), f"the {pod.name} to listen")
        assert process.poll() is None

    yield start
    for name in list(running):
        stop(name)


def boot(sandbox, node):
    """Returns its kernel's log."""
    sandbox.write(f"nodes/{node}/dev/kmsg", "")
    return sandbox.write(
        f"nodes/{node}/var/log/pods/kern.log", "[ 1.000000] Linux version 6.8.0-45-generic\n"
    )


def await_node(sandbox, name, **wanted):
    def is_so():
        nodes = sandbox.json("backstay", "node", "list", *ACCESS)["nodes"]
        return any(node["name"] == name and wanted.items() <= node.items() for node in nodes)

    wait_for(is_so, f"{name} to have {wanted}", 60)


def may_change_nodes(sandbox):
    account = f"--as=system:serviceaccount:{SPACE}:backstay-controller"
    return sandbox.run("kubectl", "auth", "can-i", "patch", "nodes", account, check=False).returncode == 0


def test_it_advises_once_installed_and_cordons_once_upgraded_to_enforce(sandbox, kubernetes, chart, start):
    kubernetes.add_nodes("n1", "n2", labels={"nvidia.com/gpu.present": "true"})
    kubernetes.add_pod("ml/train", "n1")
    kernel_log = boot(sandbox, "n1")
    assert "only advises" in chart.install(**SITE)
    start("deployment/backstay-controller", "head")
    start("daemonset/backstay-agent", "n1")
    await_node(sandbox, "n1", phase="healthy", scheduler_hold="none")
    with kernel_log.open("a") as log:
        log.write(f"[ 2.000000] {XID_79}\n")
    await_node(sandbox, "n1", phase="quarantined", scheduler_hold="none")
    assert not may_change_nodes(sandbox)

    before = [
        template_of(kubernetes, what) for what in ("deployment/backstay-controller", "ds/backstay-agent")
    ]
    assert "enforces" in chart.install(**SITE, enforce=True)
    assert template_of(kubernetes, "deployment/backstay-controller") != before[0], "nothing would restart it"
    assert template_of(kubernetes, "ds/backstay-agent") == before[1]
    start("deployment/backstay-controller", "head")
    wait_for(lambda: kubernetes.node("n1")["spec"].get("unschedulable"), "the cordon", 60)
    wait_for(lambda: "deletionTimestamp" in kubernetes.pods()["ml/train"]["metadata"], "the eviction", 60)
    assert not kubernetes.node("n2")["spec"].get("unschedulable") and may_change_nodes(sandbox)

    chart.helm("uninstall", "backstay")
    kinds = "all,configmaps,serviceaccounts,secrets,persistentvolumeclaims"
    left = {f"{one['kind']}/{one['metadata']['name']}" for one in get(kubernetes, kinds)["items"]}
    assert left == {
        "Secret/backstay-trust",
        "Secret/backstay-agents",
        "PersistentVolumeClaim/backstay-controller",
    }
    assert "backstay" not in kubernetes.kubectl("get", "clusterroles,clusterrolebindings")


def test_an_agent_reports_with_the_token_on_its_own_node(sandbox, kubernetes, chart, start):
    boot(sandbox, "n2")
    sandbox.sh(
        "install -D trust/agents/n2.token nodes/n2/etc/ours/agent.token; cp trust/ca.pem nodes/n2/etc/ours"
    )
    chart.install(**SITE, trust={"agentsHostPath": "/etc/ours", "agentsSecret": "absent"})
    start("deployment/backstay-controller", "head")
    start("daemonset/backstay-agent", "n2")
    await_node(sandbox, "n2", phase="healthy", status="healthy")


def test_the_drills_command_finds_its_suite_and_aims_at_the_jobs_namespace(sandbox, kubernetes, chart):
    kubernetes.kubectl("create", "namespace", "canary")
    chart.install(drills=DRILLS | {"namespace": "canary"})
    spec = template_of(kubernetes, "cronjob/backstay-drill")["spec"]
    plan = sandbox.run(*Pod(kubernetes, SPACE, spec, "head").words("--dry-run", "--json"))
    (drawn,) = json.loads(plan.stdout)["drawn"]
    assert drawn["node"] in ("n1", "n2", "n3")
    spec["containers"][0]["command"] = ["backstay", "chaos", "plan", drawn["file"], "--json"]
    assert "canary/backstay/chaos=true" in sandbox.run(*Pod(kubernetes, SPACE, spec, "head").words()).stdout


def test_the_rules_and_the_dashboard_are_the_shipped_files_also_once_packaged(sandbox, kubernetes, chart):
    chart.helm("package", CHART)
    version = sandbox.sh("backstay --version").split()[1]
    chart.install(chart=f"backstay-{version}.tgz", **EVERYTHING)
    files = sorted((REPOSITORY / "deploy/prometheus").glob("*alerts.yaml"))
    groups = [group for file in files for group in yaml.safe_load(file.read_text())["groups"]]
    assert get(kubernetes, "prometheusrule/backstay")["spec"]["groups"] == groups
    dashboard = get(kubernetes, "configmap/backstay-dashboard")["data"]["backstay.json"]
    assert dashboard == (REPOSITORY / "deploy/grafana/backstay.json").read_text()
    assert (
        template_of(kubernetes, "ds/backstay-agent")["spec"]["containers"][0]["image"]
        == f"backstay:{version}"
    )


@pytest.mark.parametrize(
    ("kind", "name"), [("DaemonSet", "backstay-agent"), ("Deployment", "backstay-controller")]
)
def test_a_pod_monitor_finds_its_pods_and_names_the_job_as_the_alerts_do(chart, kind, name):
    objects = {(one["kind"], one["metadata"]["name"]): one.get("spec") for one in chart.render(**EVERYTHING)}
    monitor, pod = objects["PodMonitor", name], objects[kind, name]["template"]
    (endpoint,) = monitor["podMetricsEndpoints"]
    assert monitor["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert endpoint["port"] in [port["name"] for port in pod["spec"]["containers"][0]["ports"]]
    (job,) = (one["replacement"] for one in endpoint["relabelings"] if one.get("targetLabel") == "job")
    assert job in re.findall(r'up{job=\\"(.*?)\\"}', json.dumps(objects["PrometheusRule", "backstay"]))


def test_it_renders_the_same_each_time_and_only_the_agent_is_privileged(kubernetes, chart):
    assert chart.render(**EVERYTHING) == chart.render(**EVERYTHING)
    strict = Chart(kubernetes, "strict")
    strict.apply("agent", agent={"hostDriver": True, "followGpuOperator": False}, flags=["--dry-run=server"])
    kubernetes.kubectl("label", "namespace", "strict", "pod-security.kubernetes.io/warn=restricted")
    strict.apply("controller", "drill", drills=DRILLS)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"image": {}}, "set image.repository"),
        ({"enforced": True}, "enforced"),
        ({"enforce": "no"}, "boolean"),
        ({"controller": {"config": {"enforce": True}}}, "out of controller.config"),
        ({"controller": {"enabled": False}, "enforce": True}, "needs the controller"),
        ({"drills": DRILLS | {"nodes": ""}}, "set drills.nodes"),
        ({"drills": DRILLS | {"namespace": SPACE}}, "must not be the release's"),
    ],
)
def test_a_wrong_value_is_named(chart, values, complaint):
    done = chart.with_values("template", check=False, **values)
    assert done.returncode != 0 and complaint in done.stderr
