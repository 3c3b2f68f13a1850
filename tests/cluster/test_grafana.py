"""The Grafana dashboard's queries against a real Prometheus, which scrapes a real agent, controller and
replicator and the launcher's server, by the shipped configurations. Grafana itself does not run."""

import json
import re
from urllib.parse import urlencode

import pytest
import yaml
from agent_process import RealAgent
from controller_process import Agent, Controller, fault
from dashboard_queries import check_dashboard, queries
from sandbox import REPOSITORY, wait_for

PROMETHEUS = REPOSITORY / "deploy/prometheus"
LAUNCHER = """
import itertools, time
from backstay._run.metrics import Metrics, RankSample
metrics = Metrics("9479", "4242", "n1")
for step in itertools.count(1):
    metrics.update([RankSample(r, "0", step, step, 0.1, 0.06, 0.01, 0.03, 0, False) for r in (0, 1)], 1)
    time.sleep(0.1)
"""


def start_prometheus(sandbox, targets):
    files = [
        yaml.safe_load((PROMETHEUS / f"{name}.yaml").read_text())
        for name in ("prometheus", "controller", "jobs")
    ]
    scrapes = [
        one | {"scrape_interval": "1s", "static_configs": [{"targets": [targets[one["job_name"]]]}]}
        for file in files
        for one in file["scrape_configs"]
    ]
    rules = [str(PROMETHEUS / name) for file in files for name in file["rule_files"]]
    assert sorted(rules) == sorted(map(str, PROMETHEUS.glob("*alerts.yaml")))
    config = sandbox.write("prometheus.yaml", json.dumps({"rule_files": rules, "scrape_configs": scrapes}))
    flags = [f"--config.file={config}", "--storage.tsdb.path=series", "--web.listen-address=127.0.0.1:9090"]
    sandbox.start("prometheus", "prometheus", *flags)
    wait_for(lambda: "Ready" in sandbox.sh("curl -s 127.0.0.1:9090/-/ready || true"), "Prometheus")


@pytest.fixture(scope="module")
def query(sandbox):
    def query(promql):
        answer = json.loads(
            sandbox.sh(f"curl -s '127.0.0.1:9090/api/v1/query?{urlencode({'query': promql})}'")
        )
        assert answer["status"] == "success", f"{promql}: {answer}"
        return answer["data"]["result"]

    sandbox.start("launcher", "python3", "-Bc", LAUNCHER, env={"PYTHONPATH": str(REPOSITORY / "python")})
    ends = [sandbox.folder("checkpoints"), sandbox.folder("replica")]
    sandbox.start("replicator", "backstay", "checkpoint", "replicate", *ends, "--listen", "127.0.0.1:9480")
    config = {"scheduler": "slurm", "tests": {"bootstrap": False}}
    with (
        Controller(sandbox.folder("controller"), config, sandbox=sandbox) as controller,
        RealAgent(sandbox.folder("n1"), controller.url, "n1", gpus=True, sandbox=sandbox) as agent,
        Agent(controller, "n2") as drilled,
    ):
        agent.fall_off_bus()
        drilled.change(faults=[fault(injected=True)])
        targets = {"backstay": agent.address, "backstay-controller": f"127.0.0.1:{controller.port}"}
        start_prometheus(
            sandbox, targets | {"backstay-run": "127.0.0.1:9479", "backstay-replica": "127.0.0.1:9480"}
        )
        wait_for(lambda: len(query("sum_over_time(up[1m]) >= 3")) == 4, "three scrapes of each")
        yield query


def test_every_query_has_data_with_the_labels_that_its_panel_shows(query):
    check_dashboard(query)
    for place, promql, shown in queries():
        assert shown <= {label for series in query(promql) for label in series["metric"]}, place


def test_every_metric_and_every_label_that_selects_is_served(query):
    for place, promql, _ in queries():
        for metric, selectors in re.findall(r"(backstay_\w+)(?:{(.*?)})?", promql):
            served = {label for series in query(metric) for label in series["metric"]}
            assert {"__name__", *re.findall(r"(\w+)[=!]", selectors)} <= served, f"{place}: {metric}"


def test_a_query_without_data_is_named(query):
    with pytest.raises(AssertionError, match=r"no data for:\nReplica lag \(A\)"):
        check_dashboard(lambda promql: query(promql.replace("replica_lag_seconds", "replica_gone")))
