"""deploy/chaos against a real Slurm and a real API server. Neither Chaos Mesh nor Litmus runs: their
resources are declared without a schema, and the tests write what their operators would."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from helm_chart import DRILLS, Chart
from sandbox import REPOSITORY, wait_for
from slurm_cluster import SLURM_CONF, Slurm

RECIPES = REPOSITORY / "deploy/chaos"
THEIR_KINDS = {
    "podchaos.chaos-mesh.org": "PodChaos",
    "workflows.chaos-mesh.org": "Workflow",
    "chaosengines.litmuschaos.io": "ChaosEngine",
    "chaosresults.litmuschaos.io": "ChaosResult",
    "workflows.argoproj.io": "Workflow",
}
FREEZE = """\
steady_state: {command: [sh, -c, "wc -l <steps"], rate: 1s, at_least: 1, every: 200ms, hold: 1s}
fault: {kind: workload.freeze, node: "${NODES}", via: slurm, duration: 3s,
        workload: {slurm_job: "${JOB}", command: canary.sh}}
expect: [{link: recovered, within: 60s}]
safety: {blast_radius: {nodes: 1, processes: 1, gpus: 0}, max_duration: 1m, max_temperature: none,
         max_power: none, abort: []}
placement: unchanged
"""


@pytest.fixture(scope="module")
def slurm(sandbox):
    conf = "".join(line for line in SLURM_CONF.splitlines(True) if not line.startswith("Accounting"))
    return Slurm(sandbox, conf + "ScronParameters=enable\n")


def crontab_as_sbatch(folder):
    """Debian 12 does not ship scrontab, whose options are sbatch's."""
    lines = (RECIPES / "scrontab").read_text().replace("/shared/drills", str(folder)).splitlines()
    options = [line.removeprefix("#SCRON ") for line in lines if line.startswith("#SCRON ")]
    (entry,) = (line for line in lines if not line.startswith("#"))
    return ["sbatch", "--wait", *options, "--wrap", entry.split(maxsplit=5)[5]]


def test_the_crontabs_job_drills_the_canary_and_keeps_reports(sandbox, slurm):
    folder = sandbox.folder("drills")
    shutil.copy(RECIPES / "slurm-drill", folder)
    sandbox.write("drills/freeze.yaml", FREEZE)
    sandbox.write("drills/weekly.yaml", "name: weekly\nexperiments: [freeze.yaml]\n")
    sandbox.write("drills/canary.sh", "while sleep 0.1; do echo >>steps; done\n")
    env = {"BACKSTAY_CHAOS_STATE": str(sandbox.folder("state"))}

    alone = sandbox.run(folder / "slurm-drill", "canary", "weekly.yaml", cwd=folder, env=env, check=False)
    assert (alone.returncode, "found: none" in alone.stderr) == (2, True)

    canary = ["sbatch", "-J", "canary", "-w", "n3", "--wrap", "exec sh canary.sh"]
    sandbox.run(*canary, cwd=folder, env={"BACKSTAY_CHAOS": "1"})
    wait_for((folder / "steps").exists, "the canary")
    drill = sandbox.run(*crontab_as_sbatch(folder), env=env, check=False)
    sandbox.run("scancel", "--name=canary")
    assert drill.returncode == 0, [log.read_text() for log in folder.glob("drill-*.log")]
    run = json.loads((folder / "history.jsonl").read_text())
    assert (run["verdict"], run["node"]) == ("passed", "n3")
    assert run["time_to_recover_s"] > 2
    (junit,) = folder.glob("drill-*.xml")
    assert [len(case) for case in ElementTree.parse(junit).iter("testcase")] == [0, 0]
    assert (folder / "history.html").exists()


def apply(kubernetes, *names):
    files = [f"--filename={RECIPES / name}" for name in names]
    kubernetes.kubectl("apply", "--validate=strict", "--warnings-as-errors", *files)


@pytest.fixture(scope="module")
def as_drill(sandbox, kubernetes):
    """The environment in which kubectl has the drill's rights, and no others."""
    for space in ("ml", "litmus", "backstay-chaos"):
        kubernetes.call("POST", "namespaces", {"metadata": {"name": space}})
    kubernetes.declare(THEIR_KINDS, "v1alpha1")
    Chart(kubernetes).apply("drill-rights", drills=DRILLS)
    apply(kubernetes, "chaos-mesh/rbac.yaml", "litmus/rbac.yaml")
    token = kubernetes.kubectl("--namespace=backstay", "create", "token", "backstay-drill").strip()
    config = json.loads(kubernetes.kubectl("config", "view", "--flatten", "--output=json"))
    config["users"][0]["user"] = {"token": token}
    return {"KUBECONFIG": str(sandbox.write("drill.kubeconfig", json.dumps(config), 0o600))}


def test_the_drill_may_exec_in_the_jobs_pods_and_little_else(sandbox, as_drill):
    def may(words):
        return (
            sandbox.run("kubectl", "auth", "can-i", *words.split(), env=as_drill, check=False).returncode == 0
        )

    assert all(map(may, ["-n ml list pods", "-n ml get pods", "-n ml create pods --subresource=exec"]))
    others = [
        "-n ml delete pods",
        "-n ml get secrets",
        "-n default create pods --subresource=exec",
        "patch nodes",
    ]
    assert not any(map(may, others))


@pytest.mark.parametrize("tool", ["chaos-mesh", "litmus"])
def test_a_workflows_step_runs_a_shipped_experiment(sandbox, kubernetes, as_drill, tool):
    done = kubernetes.kubectl(
        "create", "--dry-run=server", "-o=json", f"--filename={RECIPES / tool}/workflow.yaml"
    )
    workflow = json.loads(done[done.rindex("\n{") :])
    steps = [one.get("task", one).get("container") for one in workflow["spec"]["templates"]]
    (container,) = filter(None, steps)
    assert container["command"][:3] == ["backstay", "chaos", "run"]
    file = container["command"][3].replace("/drill", str(REPOSITORY / "examples/chaos-suites/kubernetes"))
    sandbox.run(
        "backstay", "chaos", "plan", file, env={one["name"]: one["value"] for one in container["env"]}
    )


def mesh_strikes(kubernetes, path):
    records = [{"id": "ml/train-0", "injectedCount": 1}, {"id": "ml/train-1", "injectedCount": 0}]
    kubernetes.call("PATCH", path, {"status": {"experiment": {"containerRecords": records}}})


def litmus_strikes(kubernetes, _path):
    metadata = {
        "name": "backstay-drill-pod-network-loss",
        "annotations": {"pod/train-0": "injected", "a": "b"},
    }
    result = {"apiVersion": "litmuschaos.io/v1alpha1", "kind": "ChaosResult", "metadata": metadata}
    kubernetes.call("POST", "/apis/litmuschaos.io/v1alpha1/namespaces/ml/chaosresults", result)


def with_a_constant_measure(sandbox, tool):
    """The recipe's own fault, for a shorter time and with no Prometheus."""
    folder = sandbox.root / tool
    shutil.copytree(RECIPES / tool, folder, dirs_exist_ok=True)
    fault = (folder / "experiment.yaml").read_text().partition("\nfault:")[2]
    fault = fault.replace("duration: 2m", "duration: 8s", 1).replace("duration: 4m", "duration: 8s", 1)
    steady = "steady_state: {command: [echo, '1'], at_least: 1, every: 200ms, hold: 500ms}"
    return sandbox.write(f"{tool}/experiment.yaml", f"{steady}\nfault:{fault}")


@pytest.mark.parametrize(
    ("tool", "resource", "operator"),
    [
        ("chaos-mesh", "chaos-mesh.org/v1alpha1/namespaces/ml/podchaos", mesh_strikes),
        ("litmus", "litmuschaos.io/v1alpha1/namespaces/ml/chaosengines", litmus_strikes),
    ],
)
def test_their_fault_is_applied_counted_and_undone(sandbox, kubernetes, as_drill, tool, resource, operator):
    path = f"/apis/{resource}/backstay-drill"
    env = as_drill | {
        "BACKSTAY_CHAOS_STATE": str(sandbox.folder("state")),
        "BACKSTAY_CHAOS_ALLOW": str(sandbox.write("allow", "command\n")),
    }
    call = sandbox.enter(["backstay", "chaos", "run", with_a_constant_measure(sandbox, tool), "--json"], env)
    # The second time nothing is struck, and the first's hits must not count.
    for strikes, verdict in [(True, "passed"), (False, "inconclusive")]:
        with subprocess.Popen(**call, stdout=subprocess.PIPE) as runner:
            wait_for(
                lambda run=runner: run.poll() or kubernetes.request("GET", path)[0] == 200, "their fault"
            )
            if strikes:
                operator(kubernetes, path)
            outcome = json.load(runner.stdout)
        assert (outcome["verdict"], outcome["left_behind"]) == (verdict, []), outcome["reason"]
        assert outcome["hits"]["count"] == strikes
        assert kubernetes.request("GET", path)[0] == 404
