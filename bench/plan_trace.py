"""Fits plans to the first half of the public fault trace, and sets the second half against them.

It needs BACKSTAY_CORPUS.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import NO_CORPUS, Row, corpus, new_parser, report, run

TRACE = "cluster/fault-trace/fault_trace.json"
TRACE_NODES = 400
# A job that is longer than the half is cut to it.
JOBS = [(64, "30d"), (256, "30d"), (400, "30d"), (400, "348d")]
SPARES_FOR_NODES = 256
COUNTS = {
    "faults": ("faults", ".0f"),
    "mean_down": ("mean nodes down", ".1f"),
    "peak_down": ("most nodes down", ".0f"),
}


def plan(backstay: str, trace: Path, flags: str) -> Any:
    history = ["--history", str(trace), "--history-nodes", str(TRACE_NODES)]
    return json.loads(run([backstay, "plan", *history, *flags.split(), "--json"]).output)


def spread(goodput: Any) -> str:
    return f"{goodput['median']:.1%} ({goodput['p5'] * 100:.1f} to {goodput['p95'] * 100:.1f})"


def goodput_row(halves: Any) -> Row:
    predicted = f"formula {halves['goodput']:.1%}, simulation {spread(halves['predicted_goodput'])}"
    return Row(
        f"{halves['nodes']} nodes, {halves['duration_s'] / 86400:.0f} days",
        f"{predicted}, replay {spread(halves['replayed_goodput'])}",
        "within the range",
        halves["holds"],
    )


def count_rows(check: Any) -> Iterator[Row]:
    for key, (what, shape) in COUNTS.items():
        ranges = (
            f"{model} {check[key][model]['p5']:{shape}} to {check[key][model]['p95']:{shape}}"
            for model in ("fitted", "exponential")
        )
        yield Row(f"second half, {what}", f"came {check[key]['actual']:{shape}}, {', '.join(ranges)}")


def spares_row(backstay: str, trace: Path) -> Row:
    fitted, replayed = (
        plan(backstay, trace, f"--nodes {SPARES_FOR_NODES} --failures {model}")["spares"]["count"]
        for model in ("bursts", "replay")
    )
    return Row(f"spares for {SPARES_FOR_NODES} nodes", f"fitted {fitted}, replay {replayed}")


def measure_all(backstay: str, trace: Path) -> Iterator[Row]:
    for nodes, duration in JOBS:
        flags = f"--nodes {nodes} --duration {duration} --checkpoint-pause 5m --restart 5m"
        history = plan(backstay, trace, flags)["history"]
        yield goodput_row(history["halves"])
    check = history["halves"]["faults"]
    yield from count_rows(check)
    first, whole = check["mean_repair_hours"], history["statistics"]["repairs"]["mean_hours"]
    yield Row("mean repair", f"{first:.0f} h in the first half, {whole:.0f} h in the whole")
    yield spares_row(backstay, trace)


def main() -> int:
    backstay, data = new_parser(__doc__).parse_args().backstay, corpus()
    return report(lambda: measure_all(backstay, data / TRACE) if data else [Row("plans", NO_CORPUS)])


if __name__ == "__main__":
    sys.exit(main())
