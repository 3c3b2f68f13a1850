"""Measures `backstay plan`, as whole commands.

Exits 1 if a target is missed, and 2 if the benchmark could not be run.
"""

import argparse
import json
import sys

from measure import BenchError, Row, best_of, new_parser, report

YEAR = "--nodes 16384 --node-mtbf 5200h --checkpoint-pause 10s --restart 5m --duration 365d"
SMALL = "--nodes 64 --node-mtbf 5200h --checkpoint-pause 28s --restart 5m --duration 30d"
HUGE = "--nodes 1000000 --checkpoint-pause 1s --restart 5s --duration 10y"
# What is planned, the options, and the most seconds that it may take.
CASES = [
    ("A year of 16,384 nodes", f"{YEAR} --runs 1000", 10),
    ("The same, with the default runs", YEAR, 1),
    ("30 days of 64 nodes", SMALL, 0.1),
    ("Ten years of a million nodes", HUGE, 10),
]


def parse_arguments() -> argparse.Namespace:
    parser = new_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the best time of this many counts")
    return parser.parse_args()


def what_was_simulated(output: bytes) -> str:
    """So that no time is met by simulating less."""
    try:
        simulation = json.loads(output)["simulation"]
        return f"{simulation['runs']:,} runs of {simulation['failures']['mean']:,.0f} failures"
    except (ValueError, KeyError) as error:
        raise BenchError(f"plan did not say what it simulated: {error}") from error


def measure_all(options: argparse.Namespace) -> list[Row]:
    commands = [[options.backstay, "plan", *flags.split(), "--json"] for _, flags, _ in CASES]
    return [
        Row(
            f"{what}: {what_was_simulated(run.output)}",
            f"{run.seconds:.2f} s, {run.peak_bytes / 1e6:.0f} MB",
            f"under {most} s",
            run.seconds < most,
        )
        for (what, _, most), run in zip(CASES, best_of(commands, options.repeats), strict=True)
    ]


def main() -> int:
    options = parse_arguments()
    return report(lambda: measure_all(options))


if __name__ == "__main__":
    sys.exit(main())
