"""The launcher's metrics and alert rules, before promtool."""

import re

from sandbox import REPOSITORY

RULES = REPOSITORY / "deploy/prometheus/run_alerts.yaml"
MANUAL = REPOSITORY / "docs/run-metrics.md"
PRINT_THE_PAGE = r"""
from urllib.request import urlopen
from backstay._run.metrics import Metrics, RankSample
metrics = Metrics("0", 'a "job"\\\n', "n1")
metrics.update([RankSample(rank, "0", 10, 320, 0.5, 0.3, 1e-7, 0.2, 0, False) for rank in (0, 1)], 1)
print(urlopen(f"http://127.0.0.1:{metrics.port}/metrics").read().decode(), end="")
"""


def test_the_rules_pass_their_own_tests(sandbox):
    sandbox.run("promtool", "test", "rules", RULES.with_name("run_alerts_test.yaml"))


def test_the_page_passes_promtool_and_has_what_the_manual_and_the_rules_name(sandbox):
    page = sandbox.run(
        "python3", "-Bc", PRINT_THE_PAGE, env={"PYTHONPATH": str(REPOSITORY / "python")}
    ).stdout
    sandbox.run("promtool", "check", "metrics", stdin=page)
    served = set(re.findall(r"# TYPE backstay_run_(\w+)", page))
    first_column = "".join(re.findall(r"^\|[^|]*", MANUAL.read_text(), re.MULTILINE))
    assert set(re.findall(r"`([a-z_]+)`", first_column)) == served
    assert set(re.findall(r"backstay_run_(\w+)", RULES.read_text())) <= served
    assert re.findall(r"`(Backstay\w+)`", first_column) == re.findall(r"alert: (\w+)", RULES.read_text())
