"""Replays the public fault trace under several holds on repeat offenders. It needs BACKSTAY_CORPUS."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import NO_CORPUS, Row, corpus, new_parser, report, run
from plan_trace import TRACE, TRACE_NODES

HOLDS = ["1h", "6h", "24h", "72h"]
DEFAULT_HOLD = "6h"
FIRST_HOLD = "2h"


def replay(backstay: str, trace: Path, config: dict[str, object]) -> Any:
    command = [backstay, "controller", "replay", "--trace", str(trace), "--nodes", str(TRACE_NODES), "--json"]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump(config, file)
        file.flush()
        return json.loads(run([*command, "--config", file.name]).output)["policies"][0]


def hold_row(what: str, policy: Any, shorter: Any, none: Any) -> Row:
    """What it gains is set against no hold, and its price against the next shorter one."""

    def fewer(other: Any) -> int:
        return int(other["faults_in_service"] - policy["faults_in_service"])

    def days(other: Any) -> float:
        return float(policy["sound_out_node_hours"] - other["sound_out_node_hours"]) / 24

    gain = f"{fewer(none)} fewer ({fewer(none) / none['faults_in_service']:.0%})"
    price = f"{days(shorter) / fewer(shorter):.1f} for each further fault" if fewer(shorter) else "no gain"
    return Row(what, f"{policy['faults_in_service']} in service, {gain}; {days(none):.0f} node-days, {price}")


def measure_all(backstay: str, trace: Path) -> Iterator[Row]:
    def with_repeats(**repeats: str) -> Any:
        return replay(backstay, trace, {"breaker": {"fleet": "100%", "storm": "100%"}, "repeats": repeats})

    none = shorter = with_repeats(hold="0s")
    yield Row("no hold", f"{none['faults_in_service']} of {none['faults']} faults struck a node in service")
    policies = {hold: with_repeats(hold=hold) for hold in HOLDS}
    for hold, policy in policies.items():
        yield hold_row(f"hold: {hold}", policy, shorter, none)
        shorter = policy
    both = with_repeats(hold=DEFAULT_HOLD, first_hold=FIRST_HOLD)
    yield hold_row(f"hold: {DEFAULT_HOLD}, first_hold: {FIRST_HOLD}", both, policies[DEFAULT_HOLD], none)
    defaults = replay(backstay, trace, {})
    left = defaults["faulty_in_service_node_hours"]
    faulty = left + defaults["faulty_out_node_hours"]
    yield Row("the faults themselves", f"{faulty / 24:,.0f} node-days")
    yield Row("left in service by the default breaker", f"{left / 24:,.0f} node-days, {left / faulty:.0%}")


def main() -> int:
    backstay, data = new_parser(__doc__).parse_args().backstay, corpus()
    return report(lambda: measure_all(backstay, data / TRACE) if data else [Row("holds", NO_CORPUS)])


if __name__ == "__main__":
    sys.exit(main())
