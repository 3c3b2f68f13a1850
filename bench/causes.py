"""Measures how often the search for common causes is right, on synthetic fleets and on Titan's GPUs.

The fleets are those of tests/correlate, which this runs with more seeds than `make test` does.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import NO_CORPUS, BenchError, Row, best_of, corpus, new_parser, report

SCENARIOS = {
    "random_100": "none; 10% of 100 hosts fail",
    "random_1000_rare": "none; 1% of 1,000 fail",
    "random_1000_common": "none; 30% of 1,000 fail",
    "single_90": "one version, all, 90 hosts",
    "single_quarter_100": "one version, a quarter, 100",
    "single_quarter_200": "one version, a quarter, 200",
    "single_quarter_300": "one version, a quarter, 300",
    "pair_100": "two keys, all, 100",
    "pair_quarter_100": "two keys, a quarter, 100",
    "pair_quarter_200": "two keys, a quarter, 200",
    "pair_quarter_300": "two keys, a quarter, 300",
    "pair_quarter_1000": "two keys, a quarter, 1,000",
    "triple_300": "three keys, all, 300",
    "triple_quarter_2000": "three keys, a quarter, 2,000",
    "two_causes_quarter_1000": "two versions, a quarter, 1,000",
    "rack_90": "one rack, all, 90",
    "three_racks_300": "three racks, all, 300",
    "cdu_quarter_600": "a CDU, a quarter, 600",
}


def printed_by(tests: str, name: str, seeds: int, pattern: str) -> str:
    """A test that fails has printed its figure all the same, and the figure is what is wanted."""
    env = {**os.environ, "BACKSTAY_SEEDS": str(seeds)}
    done = subprocess.run([tests, f"--gtest_filter={name}"], env=env, capture_output=True, text=True)
    if not (found := re.search(pattern, done.stdout, re.MULTILINE)):
        raise BenchError(f"{tests}: {name} printed no figure: {done.stdout[-300:]}{done.stderr[-300:]}")
    return found[1]


def power_row(tests: str, scenario: str, seeds: int) -> Row:
    shares = printed_by(tests, f"*/Power.*/{scenario}", seeds, rf"^{scenario}: (.+)$")
    return Row(SCENARIOS[scenario], shares)


def shuffled_row(tests: str, shuffles: int) -> Row:
    counts = printed_by(tests, "Titan.*Shuffled", shuffles, r"^false alarms in \d+ shuffles: (.+)$")
    return Row(f"Titan, false alarms in {shuffles:,} shuffles", counts)


def time_row(backstay: str, data: Path) -> Row:
    table = str(data / "logs/titan/gc_summary_loc.csv")
    command = [backstay, "correlate", table, "--failed", "dead", "--by", "batch,col,row,cage,slot,node"]
    return Row("Titan, the whole command", f"{best_of([command], 3)[0].seconds:.2f} s")


def measure_all(options: argparse.Namespace) -> Iterator[Row]:
    data = corpus()
    yield Row("seeds for each fleet", f"{options.seeds:,}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        # First, since it takes longest.
        shuffled = [threads.submit(shuffled_row, options.tests, options.shuffles)] if data else []
        yield from threads.map(lambda name: power_row(options.tests, name, options.seeds), SCENARIOS)
        yield from (row.result() for row in shuffled)
    yield time_row(options.backstay, data) if data else Row("Titan", NO_CORPUS)


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("--tests", default="build/tests/backstay_tests", help="the program of the tests")
    parser.add_argument("--seeds", type=int, default=1000, help="fleets of each kind")
    parser.add_argument("--shuffles", type=int, default=500, help="of Titan's outcomes")
    options = parser.parse_args()
    return report(lambda: measure_all(options))


if __name__ == "__main__":
    sys.exit(main())
