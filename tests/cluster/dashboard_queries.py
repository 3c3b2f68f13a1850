"""Runs the queries of the Grafana dashboard, with its variables filled in as Grafana would."""

import json
import re
from pathlib import Path

DASHBOARD = Path(__file__).resolve().parents[2] / "deploy/grafana/backstay.json"
LABEL_VALUES = re.compile(r"label_values\((\w+), (\w+)\)")


def _variables():
    return [one for one in json.loads(DASHBOARD.read_text())["templating"]["list"] if one["type"] == "query"]


def _filled_in(promql):
    values = {"__rate_interval": "1m"} | {one["name"]: one["allValue"] for one in _variables()}
    return re.sub(r"\$(\w+)", lambda found: values[found[1]], promql)


def _labels_shown(panel, target):
    columns = [name for one in panel.get("transformations", []) for name in one["options"]["renameByName"]]
    return {*re.findall(r"{{(\w+)}}", target.get("legendFormat", "")), *columns} - {"Value"}


def queries():
    """Each query's place in the dashboard, its PromQL, and the labels that are shown of its result."""
    for variable in _variables():
        metric, label = LABEL_VALUES.fullmatch(variable["query"]).groups()
        yield f"${variable['name']}", f'count by ({label}) ({metric}{{{label}!=""}})', {label}
    for panel in json.loads(DASHBOARD.read_text())["panels"]:
        for target in panel.get("targets", []):
            place = f"{panel['title']} ({target['refId']})"
            yield place, _filled_in(target["expr"]), _labels_shown(panel, target)


def check_dashboard(query):
    """`query(promql)` gives the result of an instant query, and raises on an error. Every query must have
    data now or, since faults and jobs come and go, at some time in the last 15 minutes."""
    asked = {place: promql for place, promql, _ in queries()}
    not_now = [place for place, promql in asked.items() if not query(promql)]
    never = [place for place in not_now if not query(f"last_over_time(({asked[place]})[15m:1s])")]
    assert not never, "no data for:\n" + "\n".join(f"{place}: {asked[place]}" for place in never)
    return f"all {len(asked)} of the dashboard's queries have data, {len(not_now)} of them from earlier on"
