"""How soon the controller's drains and features reach a real slurmctld with thousands of nodes."""

import subprocess
import time
from collections.abc import Callable, Iterator

from controlled import Controller, Trust, controlling
from measure import BenchError, Row
from running import seconds_until
from testbeds import Testbed, node_names

PATIENCE_SECONDS = 120
FEATURE = "backstay-risk"


def scontrol(bed: Testbed, *words: str, lines: str = "") -> str:
    done = subprocess.run(["scontrol", *words], input=lines, env=bed.env, capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"scontrol: {done.stderr.strip()}")
    return done.stdout


def await_it(what: str, condition: Callable[[], bool], pause: float) -> None:
    if seconds_until(condition, PATIENCE_SECONDS, pause) > PATIENCE_SECONDS:
        raise BenchError(f"gave up waiting for {what}")


def seconds_to_drain(bed: Testbed, names: list[str], cause: Callable[[list[str]], object]) -> float:
    start = time.monotonic()
    cause(names)
    await_it("the drains", lambda: bed.out_at.keys() >= set(names), 0.02)
    return max(bed.out_at[name] for name in names) - start


def bare_rows(bed: Testbed, burst: list[str]) -> Iterator[Row]:
    def drain(names: list[str]) -> None:
        scontrol(bed, lines="".join(f"update NodeName={name} State=DRAIN Reason=bench\n" for name in names))

    start = time.monotonic()
    count = len(scontrol(bed, "-o", "show", "node").splitlines())
    yield Row(f"a bare scontrol reads {count:,} nodes", f"{time.monotonic() - start:.2f} s")
    yield Row(f"a bare scontrol drains {len(burst)}", f"{seconds_to_drain(bed, burst, drain):.2f} s")


def controller_rows(controller: Controller, bed: Testbed, names: list[str], burst: int) -> Iterator[Row]:
    def is_published(name: str) -> bool:
        return FEATURE in scontrol(bed, "show", "node", name)

    start = time.monotonic()
    await_it("the first features", lambda: is_published(names[0]), 0.1)
    meanwhile = seconds_to_drain(bed, names[:1], controller.quarantine)
    when = "as it ended" if is_published(names[-1]) else "meanwhile"
    await_it("the last features", lambda: is_published(names[-1]), 0.2)
    yield Row("from its start until all have their features", f"{time.monotonic() - start:.1f} s")
    yield Row(f"one drain, ordered {when}", f"{meanwhile:.2f} s")
    together = seconds_to_drain(bed, names[1 : 1 + burst], controller.quarantine)
    yield Row(f"{burst} drains, ordered afterwards", f"{together:.2f} s")


def large_rows(backstay: str, bed: Testbed, count: int, burst: int) -> Iterator[Row]:
    names = node_names(count)
    yield from bare_rows(bed, names[1 + burst : 1 + 2 * burst])
    with controlling(
        backstay, bed, Trust(backstay, bed.folder / "trust", 1), {"publish": True}
    ) as controller:
        yield from controller_rows(controller, bed, names, burst)
