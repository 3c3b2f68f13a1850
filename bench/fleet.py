"""Times `backstay diagnose` on a synthetic storm, beside ripgrep and Drain3.

Exits 1 if a target is missed, and 2 if the benchmark could not be run. The targets are meant for the
default size. With BACKSTAY_CORPUS set, grouping accuracy on the Loghub samples is measured too.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from digest import digest_rows
from grouping import accuracy_rows, drain_row, drain_settings
from measure import NO_CORPUS, BenchError, Row, Run, best_of, corpus, new_parser, progress, report, run

RIPGREP = ["rg", "-j1", "-c", "-i", "xid|ierr|aer:|mce:|edac|fatal|panic|timeout"]
MB = 1_000_000
MAX_TIME_RATIO = 2.0
MAX_PEAK_BYTES = 300 * MB
MAX_PEAK_GROWTH = 1.2
# A little more than a fleet takes on disk.
BYTES_PER_LINE = 135
BYTES_PER_HOST = 16_384


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = new_parser(__doc__)
    parser.add_argument("--dir", type=Path, default=Path("build/bench"), help="where fleets lie meanwhile")
    parser.add_argument("--hosts", type=positive, default=6000, help="hosts in the fleet")
    parser.add_argument("--lines", type=positive, default=683, help="syslog lines for each host")
    parser.add_argument("--longer", type=positive, default=10, help="length of the long fleet; 1 skips it")
    parser.add_argument("--repeats", type=positive, default=5, help="runs of which the fastest counts")
    parser.add_argument("--drain-lines", type=positive, default=100_000, help="size of Drain3's sample")
    return parser.parse_args()


def check_disk(folder: Path, hosts: int, lines: int) -> None:
    needed = hosts * (lines * BYTES_PER_LINE + BYTES_PER_HOST)
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise BenchError(
            f"{folder}: {needed // MB:,} MB needed, {free // MB:,} MB free; use --dir, --hosts or --longer"
        )


def write_fleet(backstay: str, fleet: Path, hosts: int, lines: int) -> None:
    progress(f"writing {hosts:,} hosts of {lines:,} lines")
    size = ["--nodes", str(hosts), "--lines", str(lines)]
    run([backstay, "demo", "--scenario", "storm", *size, "--out", str(fleet), "--write-only"])
    os.sync()  # or writing back would compete with what is timed


def diagnose(backstay: str, fleet: Path, *flags: str) -> list[str]:
    return [backstay, "diagnose", f"{fleet}/logs", "--inventory", f"{fleet}/inventory.csv", "--json", *flags]


def answer_row(what: str, fleet: Path, diagnosis: Run) -> Row:
    answer = json.loads((fleet / "answer.json").read_text())
    incident = next(iter(json.loads(diagnosis.output)["incidents"]), None)
    if incident is None:
        return Row(what, "no incident", "as planted", False)
    wrong = [key for key in ("affected", "survivors") if sorted(incident[key]) != answer[key]]
    if [cause["where"] for cause in incident["common_causes"][:1]] != [answer["where"]]:
        wrong.append("cause")
    return Row(what, f"wrong {', '.join(wrong)}" if wrong else "as planted", "as planted", not wrong)


def speed_rows(ripgrep: Run, single: Run, parallel: Run) -> list[Row]:
    ratio = single.seconds / ripgrep.seconds
    same = single.output == parallel.output
    return [
        Row("ripgrep, 1 thread", f"{ripgrep.seconds:.2f} s"),
        Row(
            "diagnose, 1 thread",
            f"{single.seconds:.2f} s, {ratio:.2f}x ripgrep",
            f"at most {MAX_TIME_RATIO:g}x",
            ratio <= MAX_TIME_RATIO,
        ),
        Row(
            f"diagnose, {len(os.sched_getaffinity(0))} cores",
            f"{parallel.seconds:.2f} s, {'same' if same else 'different'} output",
            "same output",
            same,
        ),
    ]


def memory_row(single: Run, parallel: Run) -> Row:
    measured = f"{single.peak_bytes / MB:.0f} MB; {parallel.peak_bytes / MB:.0f} MB on all cores"
    met = max(single.peak_bytes, parallel.peak_bytes) < MAX_PEAK_BYTES
    return Row("peak memory", measured, f"under {MAX_PEAK_BYTES // MB} MB", met)


def long_fleet_rows(options: argparse.Namespace, fleet: Path, usual: Run) -> list[Row]:
    write_fleet(options.backstay, fleet, options.hosts, options.lines * options.longer)
    progress("diagnosing the long fleet")
    long = run(diagnose(options.backstay, fleet, "--threads", "1"))
    growth = long.peak_bytes / usual.peak_bytes
    what = f"logs {options.longer}x longer"
    measured = f"{long.peak_bytes / MB:.0f} MB, {growth:.2f}x"
    return [
        Row(f"peak memory, {what}", measured, f"under {MAX_PEAK_GROWTH}x", growth < MAX_PEAK_GROWTH),
        answer_row(f"diagnosis, {what}", fleet, long),
        *digest_rows(options.backstay, fleet, f"digests, {what}"),
    ]


def fleet_rows(options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    fleet = folder / "fleet"
    write_fleet(options.backstay, fleet, options.hosts, options.lines)
    logs = fleet / "logs"
    events = json.loads((fleet / "answer.json").read_text())["events"]
    size = sum(path.stat().st_size for path in logs.glob("*/*"))

    progress(f"timing ripgrep and backstay, best of {options.repeats}")
    one_thread = diagnose(options.backstay, fleet, "--threads", "1")
    commands = [[*RIPGREP, str(logs)], one_thread, diagnose(options.backstay, fleet)]
    ripgrep, single, parallel = best_of(commands, options.repeats)
    progress("timing Drain3")
    yield from [
        Row("synthetic fleet", f"{options.hosts:,} hosts, {events:,} events, {size / MB:.0f} MB"),
        *speed_rows(ripgrep, single, parallel),
        drain_row(logs, options.drain_lines, events),
        answer_row("diagnosis", fleet, single),
        memory_row(single, parallel),
        *digest_rows(options.backstay, fleet, "digests"),
    ]
    shutil.rmtree(fleet)
    if options.longer > 1:
        yield from long_fleet_rows(options, fleet, single)


def measure_all(options: argparse.Namespace) -> Iterator[Row]:
    options.dir.mkdir(parents=True, exist_ok=True)
    check_disk(options.dir, options.hosts, options.lines * options.longer)
    with tempfile.TemporaryDirectory(dir=options.dir) as folder:
        # First, so that a wrong path is found out before minutes are spent.
        if data := corpus():
            yield from accuracy_rows(options.backstay, data, Path(folder))
        else:
            yield Row("grouping accuracy", NO_CORPUS)
        yield from fleet_rows(options, Path(folder))


def main() -> int:
    status = report(lambda: measure_all(parse_arguments()))
    if status != 2:
        print(f"\nDrain3 ran with {drain_settings()}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
