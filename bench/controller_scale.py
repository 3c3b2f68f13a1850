"""Memory and CPU time of a controller that thousands of simulated agents report to."""

import contextlib
import json
import resource
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from controlled import Controller, Trust, controlling, started
from controller_agents import MAX_LATE_SECONDS, REPORT_SECONDS, Load, Sender, SimulatedAgent
from measure import BenchError, Row, progress
from running import Running, seconds_until
from testbeds import Testbed, node_names

MB = 1_000_000
MAX_RESIDENT_BYTES = 500 * MB
MAX_CORES = 1
PEER_SECONDS = 10
FETCH_SECONDS = 10
PAGES = ["/metrics", "/"]


@contextlib.contextmanager
def watched(controller: Controller) -> Iterator[tuple[list[int], dict[str, float]]]:
    """Fetches the pages as Prometheus and an operator would. Gives memory samples and the slowest times."""
    sizes: list[int] = []
    slowest = dict.fromkeys(PAGES, 0.0)
    over = threading.Event()

    def sample() -> None:
        while not over.wait(0.5):
            sizes.append(controller.memory_bytes())

    def fetch() -> None:
        while not over.wait(FETCH_SECONDS):
            for page in PAGES:
                start = time.monotonic()
                controller.get(page)
                slowest[page] = max(slowest[page], time.monotonic() - start)

    with ThreadPoolExecutor(2) as threads:
        tasks = [threads.submit(sample), threads.submit(fetch)]
        try:
            yield sizes, slowest
        finally:
            over.set()
        for task in tasks:
            task.result()


def peak_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def is_listening(address: str) -> bool:
    host, port = address.split(":")
    with socket.socket() as client:
        return client.connect_ex((host, int(port))) == 0


def peer_load(peer: str, bed: Testbed, trust: Trust, agents: list[SimulatedAgent]) -> Load:
    """The same handshakes and requests, to a server that neither reads nor stores them."""
    progress(f"the same load on {peer} for {2 * PEER_SECONDS} s")
    files = {"cert_file": str(trust.folder / "server.pem"), "key_file": str(trust.folder / "server.key")}
    (bed.folder / "peer.yaml").write_text(json.dumps({"tls_server_config": files}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [peer, "--collector.disable-defaults", f"--web.config.file={bed.folder / 'peer.yaml'}"]

    sender = Sender(address, trust, agents, "/")
    with started([*command, f"--web.listen-address={address}"], bed.folder / "peer.log", bed.env) as process:
        if seconds_until(lambda: is_listening(address), 20, 0.2) > 20:
            raise BenchError(f"{peer} did not start: {(bed.folder / 'peer.log').read_text()}")
        count = len(agents) * PEER_SECONDS // REPORT_SECONDS + 1
        return sender.rounds(Running(process.pid, address), count, 1)[1]


def load_rows(first: Load, later: Load) -> list[Row]:
    waits = sorted(first.waits + later.waits)
    answered = first.answered + later.answered
    times = f"median {waits[len(waits) // 2] * 1000:.0f} ms, slowest {waits[-1]:.2f} s"
    rows = [
        Row("reports acknowledged", f"{answered:,}", f"{len(waits):,}", answered == len(waits)),
        Row("time to acknowledge", times, f"under {MAX_LATE_SECONDS} s", waits[-1] < MAX_LATE_SECONDS),
    ]
    for what, load in (("CPU while they enrol", first), ("CPU afterwards", later)):
        cores = load.cpu_seconds / load.seconds
        rows.append(Row(what, f"{cores:.2f} cores", f"under {MAX_CORES}", cores < MAX_CORES))
    own = ", then ".join(f"{load.own_cpu_seconds / load.seconds:.2f}" for load in (first, later))
    return [*rows, Row("CPU of the simulated agents", f"{own} cores")]


def peer_row(ours: Load, peers: Load | None) -> Row:
    if not peers:
        return Row("node exporter as a bare HTTPS server", "not measured: it is not installed")
    own, other = (load.cpu_seconds / max(load.answered, 1) * 1000 for load in (ours, peers))
    measured = f"{other:.2f} ms of CPU a request; the controller takes {own / other:.2f}x"
    return Row("node exporter as a bare HTTPS server", measured)


def scale_rows(backstay: str, bed: Testbed, count: int, rounds: int, peer: str | None) -> list[Row]:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    trust = Trust(backstay, bed.folder / "trust", count)
    agents = [SimulatedAgent(name, number) for number, name in enumerate(node_names(count))]
    with controlling(backstay, bed, trust, {}) as controller, watched(controller) as (sizes, slowest):
        sender = Sender(controller.address, trust, agents, "/api/v1/nodes/{}/reports")
        progress(f"{count:,} agents report for {(1 + rounds) * REPORT_SECONDS} s")
        first, later = sender.rounds(controller, count, rounds)
        failed = {agent.name for agent in agents if agent.failed}
        # A controller that had stopped looking or acting would cost less.
        if first.answered == count:
            controller.await_healthy(count - len(failed), 30)
        if bed.scheduler != "none":
            seconds_until(lambda: failed <= bed.out_at.keys(), 30)
        peak = max([peak_bytes(controller.pid), *sizes])
    rows = [Row(f"{count:,} simulated agents", f"TLS, tokens, enforcing; scheduler: {bed.scheduler}")]
    rows += load_rows(first, later)
    limit = f"under {MAX_RESIDENT_BYTES // MB} MB"
    rows.append(Row("peak memory", f"{peak / MB:.0f} MB", limit, peak < MAX_RESIDENT_BYTES))
    rows += [
        Row(f"GET {page} meanwhile", f"{seconds:.2f} s at the slowest") for page, seconds in slowest.items()
    ]
    if bed.scheduler != "none":
        out = set(bed.out_at)
        rows.append(Row("nodes taken out", str(len(out)), f"the {len(failed)} that failed", out == failed))
    return [*rows, peer_row(later, peer_load(peer, bed, trust, agents) if peer else None)]
