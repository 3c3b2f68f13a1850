"""Measures `backstay run` beside torchrun and NVIDIA's ft_launcher, with one plain DDP script: the time from
a fault to the next finished step, and what monitoring costs.

Exits 1 if a target is missed, and 2 if the benchmark could not be run. The cases that lose a node take root.
"""

import argparse
import functools
import math
import signal
import statistics
import sys
from collections.abc import Callable, Iterator

import run_monitoring
import run_recovery as faults
from measure import BenchError, Row, progress, report
from run_launchers import BACKSTAY, FT_LAUNCHER, TORCHRUN, Launcher, why_not_ft_launcher

MIB = 1 << 20
MAX_SHARE_OF_TORCHRUN = 1 / 3
MAX_SECONDS = 15

Times = dict[Launcher, list[float]]


class Plan:
    def __init__(self, given: argparse.Namespace) -> None:
        self.rounds: int = given.rounds
        self.node_rounds: int = given.node_rounds
        self.steps: int = given.steps
        self.is_ft_everywhere: bool = given.ft_launcher == "all"
        self.why_no_ft = "--ft-launcher none" if given.ft_launcher == "none" else ""
        self._is_ft_tried = bool(self.why_no_ft)

    def launchers(self, with_ft: bool = True) -> list[Launcher]:
        if with_ft and not self._is_ft_tried:
            self.why_no_ft, self._is_ft_tried = why_not_ft_launcher(), True
        return [BACKSTAY, TORCHRUN, *([FT_LAUNCHER] if with_ft and not self.why_no_ft else [])]


def spell(times: list[float], patience: float) -> str:
    def one(seconds: float) -> str:
        return f"{seconds:.2f} s" if math.isfinite(seconds) else f"given up after {patience:.0f} s"

    spread = f" ({one(min(times))} to {one(max(times))})" if min(times) < max(times) else ""
    return one(statistics.median(times)) + spread


def plain_rows(what: str, times: Times, patience: float = faults.PATIENCE_SECONDS) -> list[Row]:
    return [Row(f"{what}: {launcher.name}", spell(its, patience)) for launcher, its in times.items()]


def rows_against_torchrun(what: str, times: Times) -> list[Row]:
    # A torchrun that was given up took at least that long.
    theirs = min(statistics.median(times[TORCHRUN]), faults.PATIENCE_SECONDS)
    share = statistics.median(times[BACKSTAY]) / theirs
    ratio = Row(f"{what}: backstay / torchrun", f"{share:.2f}x", "<= 1/3", share <= MAX_SHARE_OF_TORCHRUN)
    return [*plain_rows(what, times), ratio]


def rows_against_the_clock(what: str, times: Times, patience: float) -> list[Row]:
    ours, *others = plain_rows(what, times, patience)
    is_met = statistics.median(times[BACKSTAY]) <= MAX_SECONDS
    return [Row(ours.what, ours.measured, f"<= {MAX_SECONDS} s", is_met), *others]


def killed(plan: Plan) -> list[Row]:
    figures = {launcher: faults.killed(launcher, plan.rounds) for launcher in plan.launchers()}
    rows = rows_against_torchrun("killed rank", {who: its["recovery"] for who, its in figures.items()})
    return [*rows, Row("the template's memory (PSS)", f"{figures[BACKSTAY]['template'][0] / MIB:.0f} MiB")]


def killed_early(plan: Plan) -> list[Row]:
    """The launchers take turns, so a busy spell slows them alike."""
    runs: dict[Launcher, list[dict[str, float]]] = {launcher: [] for launcher in plan.launchers()}
    for turn in range(plan.rounds):
        for launcher in plan.launchers(with_ft=plan.is_ft_everywhere or turn == 0):
            runs[launcher].append(faults.killed_early(launcher))

    def times(figure: str) -> Times:
        return {launcher: [run[figure] for run in its] for launcher, its in runs.items()}

    what = f"killed {faults.EARLY_SECONDS} s after launch"
    late = [
        Row(f"{what}: {launcher.name}", f"in {count} of {len(starts)} rounds later, at its first step")
        for launcher, starts in times("start").items()
        if (count := sum(start > faults.EARLY_SECONDS for start in starts))
    ]
    return [
        *rows_against_torchrun(what, times("recovery")),
        *late,
        *plain_rows("launch to first step", times("start")),
        *plain_rows("last step to exit", times("exit")),
    ]


def stopped(plan: Plan) -> list[Row]:
    """ft_launcher sees a hang only if the script sends it heartbeats, and this one is unchanged."""
    launchers = plan.launchers(with_ft=plan.is_ft_everywhere)
    times = {launcher: faults.stopped(launcher, plan.rounds)["recovery"] for launcher in launchers}
    return rows_against_the_clock("stopped rank", times, faults.PATIENCE_WITH_A_STOPPED_RANK)


def lost_node(what: str, how: str, plan: Plan, is_first: bool = False) -> list[Row]:
    if reason := faults.why_no_hosts(with_etcd=is_first):
        return [Row(what, f"not measured: {reason}")]
    times = {
        launcher: [faults.lost_node(launcher, how, is_first) for _ in range(plan.node_rounds)]
        for launcher in ([BACKSTAY] if is_first else plan.launchers(with_ft=plan.is_ft_everywhere))
    }
    return rows_against_the_clock(what, times, faults.PATIENCE_SECONDS)


CASES: dict[str, Callable[[Plan], list[Row]]] = {
    "killed": killed,
    "early": killed_early,
    "stopped": stopped,
    "crashed": functools.partial(lost_node, "crashed node", "crash"),
    "off": functools.partial(lost_node, "node powered off", "power_off"),
    "first-off": functools.partial(
        lost_node, "first node powered off, with etcd", "power_off", is_first=True
    ),
    "monitoring": lambda plan: run_monitoring.measure(plan.steps),
}


def measure(cases: list[str], plan: Plan) -> Iterator[Row]:
    """The cases share nothing, so one that fails does not cost the others."""
    failed = []
    for case in cases:
        progress(f"backstay run: {case}")
        try:
            yield from CASES[case](plan)
        except (BenchError, OSError) as error:
            failed.append(case)
            yield Row(case, f"not measured: {error}")
    if plan.why_no_ft:
        yield Row("ft_launcher", f"not measured: {plan.why_no_ft}")
    if failed:
        raise BenchError(f"some cases failed; try again with --cases {' '.join(failed)}")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("expected 1 or more")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--rounds", type=positive, default=3, help="of each fault of a rank")
    parser.add_argument("--node-rounds", type=positive, default=1, help="of each loss of a node")
    parser.add_argument("--steps", type=positive, default=400, help="over which monitoring is measured")
    parser.add_argument(
        "--ft-launcher",
        choices=["kills", "all", "none"],
        default="kills",
        help="the cases that it takes part in; `kills` gives it one round of the early kill",
    )
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the jobs are ended too
    return report(lambda: measure(given.cases, Plan(given)))


if __name__ == "__main__":
    sys.exit(main())
