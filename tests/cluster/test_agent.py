"""The real agent on a made-up node, with the stand-in for NVML, scraped by a real Prometheus."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path
from urllib.parse import urlencode

import pytest
from sandbox import REPOSITORY, wait_for

sys.path.append(str(REPOSITORY / "bench"))
from made_up_node import JOB, MadeUpNode, gpu_address, put  # noqa: E402
from running import family_of  # noqa: E402

STAND_INS = REPOSITORY / "build/stand_ins"
PROMETHEUS = REPOSITORY / "deploy/prometheus"
GET = "import sys, urllib.request as u; sys.stdout.buffer.write(u.urlopen(sys.argv[1], timeout=20).read())"


def get(sandbox, url, check=True):
    return sandbox.run("python3", "-IS", "-c", GET, f"http://{url}", check=check).stdout


class Agent:
    def __init__(self, sandbox, folder):
        self.sandbox = sandbox
        self.node = MadeUpNode(folder)
        self.process = None

    def start(self, driver_root=STAND_INS):
        options = [*self.node.options(driver_root), "--state", self.node.folder / "state"]
        self.process = self.sandbox.start("agent", "backstay", "agent", *options, env=self.node.env)
        self.sandbox.wait_for_port(9477)

    def page(self):
        return get(self.sandbox, "127.0.0.1:9477/metrics")

    def await_series(self, pattern, count=1):
        wait_for(lambda: len(re.findall(f"^backstay_{pattern}", self.page(), re.M)) == count, pattern)

    def stop(self):
        """Returns its status, and its children as they were."""
        _nsenter, agent, *children = family_of(self.process.pid)
        os.kill(agent, signal.SIGTERM)
        return self.process.wait(60), children


@pytest.fixture
def agent(sandbox, tmp_path):
    agent = Agent(sandbox, tmp_path)
    yield agent
    if agent.process and agent.process.poll() is None:
        agent.stop()


def test_the_rules_pass_their_own_tests(sandbox):
    sandbox.run("promtool", "check", "config", PROMETHEUS / "prometheus.yaml")
    sandbox.run("promtool", "test", "rules", PROMETHEUS / "alerts_test.yaml")


def test_systemd_accepts_the_unit(sandbox):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not on PATH")
    text = (REPOSITORY / "deploy/systemd/backstay-agent.service").read_text()
    unit = sandbox.write("backstay-agent.service", text.replace("/usr/local/bin", str(sandbox.bin)))
    assert "backstay" not in sandbox.run("systemd-analyze", "verify", unit).stderr


def test_prometheus_fires_one_alert_on_a_fault_and_none_before(sandbox, agent):
    agent.node.start_process(3)
    agent.start()
    agent.await_series(f'gpu_far_memory_ratio.*gpu="3".*slurm_job="{JOB}".* 0.05$')
    agent.await_series("node_status 0$")
    shipped = (PROMETHEUS / "prometheus.yaml").read_text().replace("15s", "1s")
    config = (
        shipped.replace("'n1:9477', 'n2:9477'", "'127.0.0.1:9477'") + "global: {evaluation_interval: 1s}\n"
    )
    shutil.copy(PROMETHEUS / "alerts.yaml", sandbox.root)
    flags = [f"--config.file={sandbox.write('prometheus.yaml', config)}", "--storage.tsdb.path=series"]
    sandbox.start("prometheus", "prometheus", *flags, "--web.listen-address=127.0.0.1:9090")

    def ask(path, **query):
        answer = get(sandbox, f"127.0.0.1:9090/api/v1/{path}?{urlencode(query)}", check=False)
        return json.loads(answer)["data"] if answer else {}

    wait_for(
        lambda: ask("query", query="count_over_time(backstay_node_status[1m]) > 3").get("result"), "scrapes"
    )
    assert ask("alerts")["alerts"] == []
    for name in set(re.findall(r"backstay_\w+", (PROMETHEUS / "alerts.yaml").read_text())):
        assert ask("query", query=name)["result"], name

    agent.node.log_off_bus(3)
    agent.node.steer("gpu 3 lost 1")
    agent.await_series('gpu_lost.*gpu="3".* 1$')
    (alert,) = wait_for(lambda: ask("alerts")["alerts"], "an alert")
    assert (alert["labels"]["alertname"], alert["state"]) == ("BackstayNodeFailed", "firing")
    assert gpu_address(3) in alert["annotations"]["description"]


def test_the_page_passes_promtool_and_each_metric_is_documented(sandbox, agent):
    agent.node.start_process(0)
    put(agent.node.root, {"etc/passwd": 'a"b\\c:x:1000:1000::/:/bin/sh'})
    agent.start()
    agent.await_series("gpu_holder_info")
    agent.node.log_off_bus(1)
    agent.node.take_port_down(1)
    agent.await_series("(kernel_events_total.*gpu.off_bus|port_down_since)", 2)
    page = agent.page()
    sandbox.run("promtool", "check", "metrics", stdin=page)
    series = [line.rpartition(" ")[0] for line in page.splitlines() if not line.startswith("#")]
    assert len(series) == len(set(series))
    manual = (REPOSITORY / "docs/reference/metrics.md").read_text()
    assert [name for name in re.findall(r"# TYPE (\w+)", page) if f"`{name}`" not in manual] == []


def test_a_driver_that_arrives_late_with_mig_on_is_picked_up(agent, tmp_path):
    uid, container = "0b5c3f0e-1111-4222-8333-444455556666", "ab" * 32
    put(agent.node.root, {f"var/log/containers/llama-0_ml_main-{container}.log": ""})
    agent.node.steer("mig 1")
    agent.node.start_process(2, f"/kubepods/burstable/pod{uid}/{container}", instance="1")
    agent.start(tmp_path / "driver")
    agent.await_series('gpu_source_info{source="nvml",state="no_library"')
    assert not re.search("^backstay_gpu_info", agent.page(), re.M)

    shutil.copytree(STAND_INS, tmp_path / "unpacked/usr/lib64")
    (tmp_path / "unpacked").rename(tmp_path / "driver")
    agent.await_series("gpu_mig_enabled.* 1$", 8)
    agent.await_series('gpu_holder_info{gpu="2".*mig_instance="1",holder_namespace="ml",holder_pod="llama-0"')
    agent.await_series("node_status 0$")
    assert "backstay_gpu_utilization_ratio" not in agent.page()


def test_it_answers_while_the_driver_hangs_and_leaves_no_child_when_stopped(sandbox, agent):
    with (agent.node.folder / "health.yaml").open("a") as config:
        config.write("\nlimits: {gpu.driver_stall_s: 8}\n")
    agent.start()
    agent.await_series("gpu_info", 8)
    agent.node.steer("gpu 5 hang any")
    agent.await_series('gpu_source_info{source="nvml",state="hung"')
    agent.await_series("node_status [23]$")
    assert get(sandbox, "127.0.0.1:9477/healthz") == "ok\n"

    status, children = agent.stop()
    assert status == 0 and children
    wait_for(lambda: not any(Path(f"/proc/{pid}").exists() for pid in children), "its helpers to end", 10)
