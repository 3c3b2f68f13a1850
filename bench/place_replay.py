"""Simulates a public workload on measured GPU speeds, under three placements. See docs/performance.md."""

import csv
import heapq
import json
import random
import statistics
import subprocess
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from measure import BenchError, Row, progress

NODES, GPUS, LEAF = 16, 4, 4
TOLERANT = "pagerank"

Gpu = tuple[int, int]  # its node and index
Speeds = dict[str, dict[Gpu, float]]  # by class


@dataclass(frozen=True)
class Scenario:
    name: str
    profiles: dict[str, str]  # the file of each class
    classes: dict[str, str]  # of each model that does not take "resnet"
    crossing: float = 0.05  # how much longer a job takes on several leaves


FRONTERA = {"resnet": "frontera-resnet-agg.csv", "pagerank": "frontera-pagerank-agg.csv"}
SCENARIOS = [
    Scenario("Frontera", FRONTERA, {"PointNet": "pagerank"}),
    Scenario("Frontera, crossing is free", FRONTERA, {"PointNet": "pagerank"}, crossing=0),
    Scenario("Frontera, all as ResNet", FRONTERA, {}),
    Scenario("Longhorn, all as ResNet", {"resnet": "resnet-longhorn-agg.csv"}, {}),
]


@dataclass(frozen=True)
class Job:
    submitted: float
    seconds: float  # on median GPUs
    nodes: int
    gpus_per_node: int
    workload: str


@dataclass(frozen=True)
class Times:
    """Geometric means over the jobs."""

    completion_s: float  # from submission
    stretch: float  # the running time over that on median GPUs


def read_jobs(path: Path, scenario: Scenario) -> list[Job]:
    """Each takes the fewest nodes over which its GPUs divide evenly."""
    jobs = []
    for row in csv.DictReader(path.read_text().splitlines()):
        gpus = int(row["num_gpus"])
        each = max(count for count in range(1, GPUS + 1) if gpus % count == 0)
        workload = scenario.classes.get(row["model"], "resnet")
        jobs.append(Job(float(row["submit_time"]), float(row["duration"]), gpus // each, each, workload))
    return sorted(jobs, key=lambda job: job.submitted)


def read_profile(path: Path) -> dict[tuple[str, int], list[float]]:
    """The speeds of each whole node's GPUs. `perf` is a duration."""
    times: dict[tuple[str, int], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in csv.DictReader(path.read_text().splitlines()):
        times[row["cabinet"], int(row["node"])][int(row["device"])].append(float(row["perf"]))
    medians = {node: [statistics.median(gpus[i]) for i in sorted(gpus)] for node, gpus in times.items()}
    nominal = statistics.median(time for gpus in medians.values() for time in gpus)
    return {node: [nominal / time for time in gpus] for node, gpus in medians.items() if len(gpus) == GPUS}


def draw_cluster(folder: Path, scenario: Scenario, seed: int) -> Speeds:
    profiles = {name: read_profile(folder / file) for name, file in scenario.profiles.items()}
    measured = sorted(set.intersection(*map(set, profiles.values())))
    nodes = random.Random(seed).sample(measured, NODES)
    return {
        name: {(n, gpu): profile[node][gpu] for n, node in enumerate(nodes) for gpu in range(GPUS)}
        for name, profile in profiles.items()
    }


def first_fit(job: Job, free: set[Gpu]) -> list[Gpu]:
    """Empty if the job does not fit, which is then so under any placement."""
    on_nodes = [sorted(gpu for gpu in free if gpu[0] == node) for node in range(NODES)]
    fitting = [gpus[: job.gpus_per_node] for gpus in on_nodes if len(gpus) >= job.gpus_per_node]
    return [gpu for gpus in fitting[: job.nodes] for gpu in gpus] if len(fitting) >= job.nodes else []


def by_place(command: list[str], speeds: Speeds | None) -> Callable[[Job, set[Gpu]], list[Gpu]]:
    def choose(job: Job, free: set[Gpu]) -> list[Gpu]:
        table = "host,gpu,state,speed\n"
        for gpu in ((node, index) for node in range(NODES) for index in range(GPUS)):
            speed = speeds[job.workload][gpu] if speeds else 1
            table += f"n{gpu[0]},{gpu[1]},{'healthy' if gpu in free else 'busy'},{speed}\n"
        flags = ["--nodes", str(job.nodes), "--gpus-per-node", str(job.gpus_per_node)]
        flags += ["--tolerant"] if speeds and job.workload == TOLERANT else []
        done = subprocess.run([*command, *flags], input=table, capture_output=True, text=True)
        if done.returncode != 0:
            raise BenchError(done.stderr.strip())
        members = json.loads(done.stdout)["members"]
        return [(int(member["host"][1:]), index) for member in members for index in member["gpus"]]

    return choose


def simulate(
    jobs: list[Job], speeds: Speeds, crossing: float, choose: Callable[[Job, set[Gpu]], list[Gpu]]
) -> Times:
    """First come, first served, with no pre-emption. A job runs at the pace of its slowest GPU."""
    free, now, times, stretches = set(speeds["resnet"]), 0.0, [], []
    running: list[tuple[float, list[Gpu]]] = []
    queue = deque(jobs)
    while queue:
        job = queue[0]
        now = max(now, job.submitted)
        if running and (running[0][0] <= now or not first_fit(job, free)):
            end, gpus = heapq.heappop(running)
            now, free = max(now, end), free | set(gpus)
            continue
        gpus = choose(queue.popleft(), free)
        if not free >= set(gpus) or len(set(gpus)) != job.nodes * job.gpus_per_node:
            raise BenchError(f"{job} was given {gpus}")
        free -= set(gpus)
        stretch = 1 + crossing * (len({node // LEAF for node, _ in gpus}) > 1)
        stretches.append(stretch / min(speeds[job.workload][gpu] for gpu in gpus))
        end = now + job.seconds * stretches[-1]
        heapq.heappush(running, (end, gpus))
        times.append(end - job.submitted)
    return Times(statistics.geometric_mean(times), statistics.geometric_mean(stretches))


def replay(command: list[str], corpus: Path, scenario: Scenario, seed: int) -> list[Times]:
    """Under first-fit, topology alone and `place`; and with every GPU at nominal and crossing free."""
    jobs = read_jobs(corpus / "workload" / "sia-160job-trace.csv", scenario)
    speeds = draw_cluster(corpus / "gpu-variability", scenario, seed)
    command = [*command, "--level-cost", str(100 * scenario.crossing)]
    ways = [first_fit, by_place(command, None), by_place(command, speeds)]
    even = {name: dict.fromkeys(gpus, 1.0) for name, gpus in speeds.items()}
    return [
        *(simulate(jobs, speeds, scenario.crossing, way) for way in ways),
        simulate(jobs, even, 0, first_fit),
    ]


def change(draws: list[list[Times]], peer: int) -> str:
    ratios = [draw[2].completion_s / draw[peer].completion_s for draw in draws]
    return f"{statistics.geometric_mean(ratios) - 1:+.1%} ({min(ratios) - 1:+.1%} to {max(ratios) - 1:+.1%})"


def rows_of(scenario: Scenario, draws: list[list[Times]]) -> list[Row]:
    ways = list(zip(*draws, strict=True))
    hours = [statistics.geometric_mean(times.completion_s for times in way) / 3600 for way in ways]
    stretches = [statistics.geometric_mean(times.stretch for times in way) - 1 for way in ways[:3]]
    return [
        Row(scenario.name, "first-fit, topology, place, even GPUs"),
        Row("  hours to completion", ", ".join(f"{mean:.2f}" for mean in hours)),
        Row("  running time over the trace's", ", ".join(f"{mean:+.1%}" for mean in stretches)),
        Row("  completion against first-fit", change(draws, 0)),
        Row("  completion against topology alone", change(draws, 1)),
    ]


def replay_rows(backstay: str, corpus: Path, folder: Path, draws: int) -> list[Row]:
    leaves = [f"SwitchName=l{i} Nodes=n[{i * LEAF}-{(i + 1) * LEAF - 1}]" for i in range(NODES // LEAF)]
    tree = folder / "small.conf"
    tree.write_text("\n".join([*leaves, f"SwitchName=spine Switches=l[0-{len(leaves) - 1}]", ""]))
    command = [backstay, "place", "--topology", str(tree), "--health", "-", "--json"]
    rows = []
    for scenario in SCENARIOS:
        progress(f"replaying the workload: {scenario.name}")
        with ProcessPoolExecutor() as pool:
            work = [pool.submit(replay, command, corpus, scenario, seed) for seed in range(draws)]
        rows += rows_of(scenario, [one.result() for one in work])
    return rows
