"""Measures `backstay agent` and `backstay check` on a made-up node, beside Prometheus's node exporter.

Exits 1 if a target is missed, and 2 if the benchmark could not be run. The node is plain files and a stand-in
for NVML, so the time that real drivers and cards take to answer is not in the figures.
"""

import argparse
import contextlib
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from made_up_node import GPU_BUSES, MadeUpNode, gpu_address
from measure import BenchError, Row, best_of, new_parser, progress, report
from running import Running, seconds_until, serving

MB = 1_000_000
MAX_RESIDENT_BYTES = 30 * MB
MAX_CORE_SHARE = 0.005
MAX_STORM_GROWTH_BYTES = 1 * MB
MAX_REACTION_SECONDS = 1
MAX_CHECK_SECONDS = 2
SCRAPE_SECONDS = 15
STORM_PARTS = 10
# Its collectors that cover the same ground. It has none for GPUs or the kernel log.
PEER_COLLECTORS = "edac filesystem infiniband meminfo meminfo_numa netclass nvme timex".split()
# With the glyph that each counts under.
STORM = [
    ("pcie.ce", "pcieport 0001:00:01.0: AER: Corrected error received: {pci}.0"),
    ("mem.ce", "EDAC MC{small}: 1 CE memory read error on CPU_SrcID#0_MC#1_Chan#{n}_DIMM#0 (page:0x{n:x})"),
    ("gpu.off_bus", "NVRM: Xid (PCI:{pci}): 79, pid={n}, name=python, GPU has fallen off the bus."),
    ("", "veth{n:x}: renamed from eth{small}"),
    ("", "widget{n} {pci}.0: error {n:x} in queue q{n}, resetting"),
]


def parse_arguments() -> argparse.Namespace:
    parser = new_parser(__doc__)
    parser.add_argument("--stand-ins", type=Path, default=Path("build/stand_ins"), help="NVML's stand-in")
    parser.add_argument("--peer", default="prometheus-node-exporter", help="left out if it is not there")
    parser.add_argument("--scrapes", type=int, default=4, help=f"how long to watch, in {SCRAPE_SECONDS} s")
    parser.add_argument("--lines", type=int, default=1_000_000, help="kernel lines in the storm")
    parser.add_argument("--dcgm", action="store_true", help="read a stand-in for DCGM too")
    return parser.parse_args()


def total_of(page: str, start: str) -> int:
    return sum(int(line.split()[-1]) for line in page.splitlines() if line.startswith(start))


def await_whole_node(agent: Running) -> None:
    """An agent that saw less than the whole node would cost less."""

    def is_whole() -> bool:
        page = agent.get("/metrics")
        counts = [total_of(page, f"backstay_{name}") for name in ("gpu_holder_info", "port_active")]
        return counts == [len(GPU_BUSES)] * 2 and "\nbackstay_node_status 0\n" in page

    if seconds_until(is_whole, 30, 0.2) > 30:
        state = json.loads(agent.get("/state"))
        raise BenchError(
            f"the agent does not find a healthy, busy node: {state['hardware']}: {state['summary']}"
        )


def check_row(command: list[str]) -> Row:
    (check,) = best_of([command], 3)
    met = check.seconds < MAX_CHECK_SECONDS
    return Row("passive check", f"{check.seconds:.2f} s", f"under {MAX_CHECK_SECONDS} s", met)


def resting_rows(agent: Running, peers: list[Running], scrapes: int) -> list[Row]:
    progress(f"watching for {scrapes * SCRAPE_SECONDS} s")
    servers = [agent, *peers]
    start, spent = time.monotonic(), [server.cpu_seconds() for server in servers]
    samples = []
    for second in range(scrapes * SCRAPE_SECONDS):
        if second % SCRAPE_SECONDS == 0:
            for server in servers:
                server.get("/metrics")
        samples.append([server.memory_bytes() for server in servers])
        time.sleep(1)
    took = time.monotonic() - start
    shares = [(server.cpu_seconds() - before) / took for server, before in zip(servers, spent, strict=True)]
    peaks = [max(column) for column in zip(*samples, strict=True)]
    memory = f"{peaks[0] / MB:.1f} MB; {agent.memory_bytes('Pss') / MB:.1f} MB proportional"
    rows = [
        Row(
            "agent and helpers, resident",
            memory,
            f"under {MAX_RESIDENT_BYTES // MB} MB",
            peaks[0] < MAX_RESIDENT_BYTES,
        ),
        Row(
            "agent and helpers, CPU",
            f"{shares[0]:.2%} of a core",
            f"under {MAX_CORE_SHARE:.1%}",
            shares[0] < MAX_CORE_SHARE,
        ),
    ]
    if not peers:
        return [*rows, Row("node exporter", "not measured: it is not installed")]
    return [
        *rows,
        Row("node exporter, resident", f"{peaks[1] / MB:.1f} MB; the agent takes {peaks[0] / peaks[1]:.2f}x"),
        Row("node exporter, CPU", f"{shares[1]:.2%}; the agent takes {shares[0] / shares[1]:.2f}x"),
    ]


def reaction_row(agent: Running, what: str, cause: Callable[[int], None], components: dict[int, str]) -> Row:
    def faults() -> set[str]:
        checks = json.loads(agent.get("/state"))["checks"]
        return {check["component"] for check in checks if check["status"] in ("degraded", "failed")}

    def time_one(number: int) -> float:
        if components[number] in faults():
            raise BenchError(f"{components[number]} has a fault before it was given one")
        cause(number)
        return seconds_until(lambda: components[number] in faults(), 5)

    # Each fault comes just after the glance that found the last, which is the worst moment.
    worst = max(map(time_one, components))
    measured = f"{worst:.2f} s, the slowest of {len(components)}"
    return Row(f"{what} to /state", measured, f"under {MAX_REACTION_SECONDS} s", worst < MAX_REACTION_SECONDS)


def reaction_rows(agent: Running, node: MadeUpNode) -> list[Row]:
    progress("timing faults")
    return [
        reaction_row(agent, "Xid 79", node.log_off_bus, {n: gpu_address(n) for n in range(3)}),
        reaction_row(
            agent,
            "lost GPU",
            lambda n: node.steer(f"gpu {n} lost 1"),
            {n: gpu_address(n) for n in range(3, 6)},
        ),
        reaction_row(agent, "port down", node.take_port_down, {n: f"mlx5_{n}/1" for n in range(3)}),
    ]


def storm_line(n: int) -> str:
    pci = f"0001:{n % 251:02x}:{n % 31:02x}"
    return STORM[n % len(STORM)][1].format(n=n, small=n % 8, pci=pci)


def storm_rows(agent: Running, node: MadeUpNode, lines: int) -> list[Row]:
    progress(f"logging {lines:,} lines")
    series = ["backstay_kernel_lines_total"]
    series += [f'backstay_kernel_events_total{{glyph="{glyph}"' for glyph, _ in STORM if glyph]
    first_page, first_size, spent = agent.get("/metrics"), agent.memory_bytes(), agent.cpu_seconds()

    def counts() -> list[int]:
        page = agent.get("/metrics")
        return [total_of(page, start) - total_of(first_page, start) for start in series]

    each = lines // STORM_PARTS // len(STORM)
    part = each * len(STORM)
    sizes = []
    for number in range(STORM_PARTS):
        node.log(*map(storm_line, range(number * part, (number + 1) * part)))
        time.sleep(0.5)
        sizes.append(agent.memory_bytes())
    sent = [part * STORM_PARTS] + [each * STORM_PARTS] * (len(series) - 1)

    def has_all() -> bool:
        sizes.append(agent.memory_bytes())
        return counts()[0] >= sent[0]

    seconds_until(has_all, 120, 0.5)
    arrived = counts()
    # The tables of events are bounded, and fill up at the start.
    growth = max(sizes) - max(sizes[:3])
    memory = f"{first_size / MB:.1f} MB before, at most {max(sizes) / MB:.1f} MB"
    counted = (
        f"{arrived[0]:,} lines, {sum(arrived[1:]):,} events in {agent.cpu_seconds() - spent:.1f} s of CPU"
    )
    return [
        Row("storm, counted", counted, f"{sent[0]:,} and {sum(sent[1:]):,}", arrived == sent),
        Row(
            "storm, resident", memory, f"under {MAX_RESIDENT_BYTES // MB} MB", max(sizes) < MAX_RESIDENT_BYTES
        ),
        Row(
            "storm, growth after 1.5 s",
            f"{growth / MB:.1f} MB",
            f"under {MAX_STORM_GROWTH_BYTES // MB} MB",
            growth < MAX_STORM_GROWTH_BYTES,
        ),
    ]


def measure_all(options: argparse.Namespace, node: MadeUpNode) -> list[Row]:
    if not (options.stand_ins / "libnvidia-ml.so.1").exists():
        raise BenchError(f"{options.stand_ins}: no stand-in for NVML; `make bench` builds it")
    for gpu in range(len(GPU_BUSES)):
        node.start_process(gpu)
    os.environ.update(node.env)
    inputs = node.options(options.stand_ins.resolve())
    if options.dcgm:
        node.steer("dcgm 1")
        inputs[inputs.index("--dcgm") + 1] = "stand-in.invalid"
    agent_command = [options.backstay, "agent", *inputs, "--state", str(node.folder / "state"), "--listen"]
    peer_command = [options.peer, f"--path.sysfs={node.sys}", "--collector.disable-defaults"]
    peer_command += [*(f"--collector.{name}" for name in PEER_COLLECTORS), "--web.listen-address"]
    with contextlib.ExitStack() as stack:
        agent = stack.enter_context(serving(agent_command))
        peers = [stack.enter_context(serving(peer_command))] if shutil.which(options.peer) else []
        await_whole_node(agent)
        rows = resting_rows(agent, peers, options.scrapes)
        rows.append(check_row([options.backstay, "check", "--live", *inputs]))
        return rows + reaction_rows(agent, node) + storm_rows(agent, node, options.lines)


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        return report(lambda: measure_all(options, MadeUpNode(Path(folder))))


if __name__ == "__main__":
    sys.exit(main())
