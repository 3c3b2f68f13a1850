"""The shipped recipes for `backstay run`, under real Slurm, a real Job controller and real TorchX."""

import re
import sys
from pathlib import Path

import pytest
import yaml
from hosts import HOSTS, address_of
from run_jobs import Job, training_env
from sandbox import NODES, REPOSITORY, wait_for
from slurm_cluster import SLURM_CONF, Slurm
from stand_in_kubelet import expanded

EXAMPLE = REPOSITORY / "examples/language_model/train.py"
TINY = ["--width=16", "--layers=1", "--context=16", "--steps=20"]
TORCHX = Path(sys.executable).with_name("torchx")
COMPONENT = f"{REPOSITORY}/deploy/torchx/backstay_component.py:ddp"
JOB = "/apis/batch/v1/namespaces/default/jobs/train"
PODS = "namespaces/default/pods"
INDEX = "batch.kubernetes.io/job-completion-index"

# A site that ends a step as soon as it can.
STRICT_SLURM = re.sub(r"Accounting.*\n", "", SLURM_CONF) + "KillOnBadExit=1\nWaitTime=1\n"
# In place of the launcher, since it is Slurm that is tested. Each lives until the file `end` is there.
WAITING_LAUNCHER = """#!/bin/sh
echo $$ >$SLURMD_NODENAME.pid
until [ -e end ]; do sleep 0.1; done
echo "$SLURMD_NODENAME lived: $*"
"""


def test_the_slurm_step_outlives_a_killed_launcher_and_a_node_that_is_down(sandbox):
    Slurm(sandbox, STRICT_SLURM)
    folder = sandbox.write("job/backstay", WAITING_LAUNCHER, 0o755).parent
    words = ["sbatch", "--gres=none", "-oout", REPOSITORY / "deploy/slurm/train.sbatch", "train.py", "--x"]
    sandbox.run(*words, cwd=folder, env={"PATH": f"{folder}:{sandbox.env['PATH']}"})
    wait_for(lambda: all((folder / f"{node}.pid").exists() for node in NODES), "the launchers")

    sandbox.sh("kill -9 $(cat n2.pid); sleep 4", cwd=folder)
    sandbox.sh("scontrol update nodename=n3 state=down reason=test")
    wait_for(lambda: "Node failure on n3" in (folder / "out").read_text(), "srun to hear of it", 30)
    sandbox.sh("sleep 4; touch end", cwd=folder)
    wait_for(lambda: not sandbox.sh("squeue -h -t running"), "the job's end")
    said = (folder / "out").read_text()
    assert {"n1", "n4"} <= set(re.findall(r"(n\d) lived: run .*--spares=1 .*=9479 train.py --x", said)), said


@pytest.fixture(scope="module")
def job_controller(kubernetes):
    kubernetes.start_controllers("job,endpointslice")


@pytest.fixture
def job(kubernetes, job_controller):
    kubernetes.apply("train.yaml")
    wait_for(lambda: len(live_pods(kubernetes)) == 4, "the pods")
    yield
    kubernetes.call("DELETE", f"{JOB}?propagationPolicy=Background")
    kubernetes.clear()


def live_pods(kubernetes):
    """This Job's, by index."""
    uid = kubernetes.call("GET", JOB)["metadata"]["uid"]
    pods = kubernetes.call("GET", f"{PODS}?labelSelector=batch.kubernetes.io/controller-uid={uid}")["items"]
    return {int(p["metadata"]["labels"][INDEX]): p for p in pods if p["status"]["phase"] == "Pending"}


def end_pod(kubernetes, index, code, conditions=()):
    """As a kubelet reports it, but long ago, so that the controller's back-off is over."""
    pod = wait_for(lambda: live_pods(kubernetes).get(index), f"pod {index}", 30)
    ended = {"terminated": {"exitCode": code, "finishedAt": "2020-01-01T00:00:00Z"}}
    status = {
        "phase": "Failed" if code else "Succeeded",
        "conditions": [{"type": one, "status": "True"} for one in conditions],
        "containerStatuses": [{"name": "train", "image": "train", "state": ended}],
    }
    kubernetes.call("PATCH", f"{PODS}/{pod['metadata']['name']}/status", {"status": status})


def outcome(kubernetes):
    def final():
        conditions = kubernetes.call("GET", JOB)["status"].get("conditions", [])
        return [(one["type"], one["reason"]) for one in conditions if one["type"] in ("Complete", "Failed")]

    return wait_for(final, "the Job's end", 30)[0]


def test_each_pod_has_its_index_its_name_and_the_variables_that_its_command_uses(kubernetes, job):
    for index, pod in live_pods(kubernetes).items():
        [container] = pod["spec"]["containers"]
        fields = {one["name"]: one["valueFrom"]["fieldRef"]["fieldPath"] for one in container["env"]}
        command = " ".join(container["command"])
        assert (pod["spec"]["hostname"], pod["spec"]["subdomain"]) == (f"train-{index}", "train")
        assert "--rdzv-endpoint=train-0.train." in command
        assert fields["NODE_NAME"] == "spec.nodeName" and INDEX in fields["JOB_COMPLETION_INDEX"]
        assert set(re.findall(r"\$\((\w+)\)", command)) <= fields.keys()
        assert fields["JOB_UID"].split("'")[1] in pod["metadata"]["labels"]


def test_a_pod_that_is_not_ready_is_published_for_dns(kubernetes, job):
    kubernetes.add_nodes("n1")
    name = live_pods(kubernetes)[0]["metadata"]["name"]
    kubernetes.call("POST", f"{PODS}/{name}/binding", {"metadata": {"name": name}, "target": {"name": "n1"}})
    kubernetes.call("PATCH", f"{PODS}/{name}/status", {"status": {"podIP": "192.0.2.9"}})

    def endpoints():
        slices = kubernetes.call("GET", "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices")
        return [endpoint for one in slices["items"] for endpoint in one["endpoints"] or []]

    [endpoint] = wait_for(endpoints, "the endpoint", 30)
    assert endpoint["hostname"] == "train-0" and endpoint["conditions"]["ready"]


def test_a_lost_pod_is_always_replaced_and_the_first_pods_success_ends_the_job(kubernetes, job):
    for _ in range(5):
        end_pod(kubernetes, 1, 137, ["DisruptionTarget"])
    wait_for(lambda: 1 in live_pods(kubernetes), "a replacement", 30)
    end_pod(kubernetes, 0, 0)
    assert outcome(kubernetes) == ("Complete", "SuccessPolicy")


def test_a_failing_pod_is_replaced_three_times(kubernetes, job):
    for _ in range(4):
        end_pod(kubernetes, 2, 1)
    assert outcome(kubernetes) == ("Failed", "MaxFailedIndexesExceeded")


def test_a_wrong_command_fails_the_job_at_once(kubernetes, job):
    end_pod(kubernetes, 2, 2)
    assert outcome(kubernetes) == ("Failed", "PodFailurePolicy")


def test_the_pods_command_trains_the_example(sandbox, hosts):
    """Each on a host of its own, with one rank, and with the paths of the sandbox."""
    _, job = yaml.safe_load_all((REPOSITORY / "deploy/kubernetes/train.yaml").read_text())
    command = " ".join(job["spec"]["template"]["spec"]["containers"][0]["command"])
    command = command.replace("/app/train.py", str(EXAMPLE)).replace("=/work/", f"={sandbox.folder('work')}/")
    command = command.replace("--nproc-per-node=8", "--nproc-per-node=1")
    with (sandbox.root / "etc/hosts").open("a") as names:
        names.write(f"{address_of('h1')} train-0.train.ml.svc.cluster.local\n")
    pods = []
    for index, host in enumerate(HOSTS[: job["spec"]["parallelism"]]):
        env = {"NODE_NAME": host, "NAMESPACE": "ml", "POD_IP": address_of(host), "JOB_UID": "uid"}
        env["JOB_COMPLETION_INDEX"] = str(index)
        pods.append(hosts.start(host, host, *expanded(command, env).split(), *TINY, env=env))
    assert [pod.wait(240) for pod in pods] == [0] * 4, pods[0].output()  # the spare too
    assert re.search(r"weights [0-9a-f]{16}", "".join(pod.output() for pod in pods))


def in_pod(host):
    return {"NODE_NAME": host, "KUBERNETES_SERVICE_HOST": "127.0.0.1"}


def test_an_excluded_pod_ends_but_not_its_replacement_there_and_the_first_pod_is_waited_for(hosts):
    job = Job(hosts, "--nnodes 2 --max-restarts 3 --no-warm", "--until done ecc@12:1")
    for host in ("h1", "h2", "h3"):
        job.start(host, env=in_pod(host))
    assert job.launchers["h2"].wait(120) == 1
    job.start("h2", env=in_pod("h2"))
    job.wait(lambda: "this pod waits" in job.output(), "the replacement")
    job.trains(2)

    hosts.crash("h1")
    job.start("h1", env=in_pod("h1")).trains(2)
    assert job.events("attempt")[-1]["hosts"] == ["h1", "h3"]
    job.finish("h1", "h2", "h3")


def test_a_pod_that_is_told_to_end_fails_even_if_its_script_ends_well(sandbox, hosts):
    code = "import signal, sys; signal.signal(15, lambda *_: sys.exit()); print('up'); signal.pause()"
    script = sandbox.write("polite.py", code)
    line = f"echo $$ >{sandbox.root}/pod.pid; exec backstay run {script}"
    pod = hosts.start("h1", "polite", "sh", "-c", line, env={**in_pod("h1"), "JOB_COMPLETION_INDEX": "0"})
    wait_for(lambda: "up\n" in pod.output(), "the script")
    hosts.signal("h1", int((sandbox.root / "pod.pid").read_text()), "TERM")
    assert pod.wait(30) == 143


def torchx(sandbox, *words):
    return sandbox.run(TORCHX, "run", *words, env=training_env(sandbox))


def dry_run(sandbox, *scheduler):
    shape = ["-j", "2:3x8", "--gpu=8", "--spares=1", "--flags=--stragglers replace", "--script=train.py"]
    said = torchx(sandbox, "--dryrun", "--workspace=", *scheduler, COMPONENT, *shape, "--", "two words")
    return said.stdout.split("=== SCHEDULER REQUEST ===")[1]


def words_given_to_backstay(sandbox, command, env):
    """Runs a shell command with a backstay that prints its arguments."""
    folder = sandbox.write("echo/backstay", '#!/bin/sh\nprintf "%s|" "$@"\n', 0o755).parent
    sandbox.write("echo/srun", '#!/bin/sh\nwhile [ "$1" != bash ]; do shift; done\nexec "$@"\n', 0o755)
    env = {**env, "PATH": f"{folder}:{sandbox.env['PATH']}"}
    return sandbox.run(*command, env=env).stdout


def assert_sound(words, endpoint):
    assert words.startswith("run|--no-requeue|--max-restarts=10|--stragglers|replace|")
    assert f"|--rdzv_endpoint|{endpoint}|" in words and "|--nnodes|2:3|--nproc_per_node|8|" in words
    assert "|train.py|two words|" in words


def test_torchx_gives_kubernetes_a_pod_for_each_node_and_spare(sandbox):
    tasks = yaml.safe_load(dry_run(sandbox, "-s", "kubernetes", "-cfg", "queue=q"))["spec"]["tasks"]
    assert [task["minAvailable"] for task in tasks] == [1, 1, 0, 0]
    [spare] = tasks[-1]["template"]["spec"]["containers"]
    words = words_given_to_backstay(sandbox, spare["command"], {"VC_TRAIN_0_HOSTS": "first"})
    assert_sound(words, "first:29500")


def test_torchx_gives_slurm_a_group_for_each_node_and_spare(sandbox):
    script = "#!/bin/bash" + dry_run(sandbox, "-s", "slurm").split("#!/bin/bash")[1]
    assert script.count("#SBATCH hetjob") == 3
    env = {"SLURM_JOB_NODELIST_HET_GROUP_0": "n1", "SLURM_JOB_ID": "7"}
    assert_sound(words_given_to_backstay(sandbox, ["bash", "-c", script], env), "n1:29500")


def test_torchx_trains_the_example_on_two_nodes(sandbox):
    done = torchx(sandbox, "-s", "local_cwd", COMPONENT, "-j", "2x1", "--script", EXAMPLE, "--", *TINY)
    said = done.stdout + done.stderr
    assert "starting at step 1 with world size 2" in said and re.search(r"weights [0-9a-f]{16}", said), said
