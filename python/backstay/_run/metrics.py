"""Prometheus metrics of this node's ranks. docs/run-metrics.md lists them."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from .page_server import PageServer


@dataclass(frozen=True)
class RankSample:
    rank: int
    gpu: str  # its index, or ""
    steps: int
    samples: int  # 0 if they are not counted
    # Medians for one step, over the latest window.
    step_s: float | None
    compute_s: float | None
    data_s: float | None
    collective_s: float | None
    checkpoint_time: float | None  # Unix time of the last checkpoint
    is_straggler: bool


def _steps_a_second(rank: RankSample) -> float | None:
    return 1 / rank.step_s if rank.step_s else None


def _samples_a_second(rank: RankSample) -> float | None:
    return rank.samples / rank.steps / rank.step_s if rank.samples and rank.steps and rank.step_s else None


def _checkpoint_age(rank: RankSample) -> float | None:
    return None if rank.checkpoint_time is None else max(0.0, time.time() - rank.checkpoint_time)


_OF_EACH_RANK: list[tuple[str, str, Callable[[RankSample], float | None]]] = [
    ("steps_total", "Steps of the optimizer.", lambda rank: rank.steps),
    ("samples_total", "Samples that the rank has loaded.", lambda rank: rank.samples or None),
    ("steps_per_second", "The pace of the median step.", _steps_a_second),
    ("samples_per_second", "The rank's samples at that pace.", _samples_a_second),
    ("step_seconds", "The median step.", lambda rank: rank.step_s),
    ("compute_seconds", "The rank's own work in a step.", lambda rank: rank.compute_s),
    ("data_seconds", "Its wait for data in a step.", lambda rank: rank.data_s),
    ("collective_seconds", "Its time in collectives in a step.", lambda rank: rank.collective_s),
    ("checkpoint_age_seconds", "Time since the last checkpoint.", _checkpoint_age),
    ("straggler", "1 while the rank is named as a straggler.", lambda rank: int(rank.is_straggler)),
]


class Metrics:
    """Serves /metrics at `address`, which is PORT, HOST:PORT or [IPV6]:PORT, until it is closed."""

    def __init__(self, address: str, job: str, host: str) -> None:
        self._labels = f"job={_quoted(job)},host={_quoted(host)}"
        self._latest: tuple[tuple[RankSample, ...], int] = ((), 0)
        self._server = PageServer(address, "/metrics", lambda: "".join(self._lines()))
        self.port = self._server.port

    def update(self, ranks: Sequence[RankSample], restarts: int) -> None:
        self._latest = (tuple(ranks), restarts)  # one assignment, so the server's thread needs no lock

    def close(self) -> None:
        self._server.close()

    def _lines(self) -> Iterator[str]:
        ranks, restarts = self._latest
        yield from _family("restarts_total", "Restarts of the job's workers.", {self._labels: restarts})
        labelled = {f'{self._labels},rank="{rank.rank}",gpu={_quoted(rank.gpu)}': rank for rank in ranks}
        for name, meaning, value_of in _OF_EACH_RANK:
            yield from _family(name, meaning, {labels: value_of(rank) for labels, rank in labelled.items()})


def _family(name: str, meaning: str, values: dict[str, float | None]) -> Iterator[str]:
    known = {labels: value for labels, value in values.items() if value is not None and math.isfinite(value)}
    if known:
        yield f"# HELP backstay_run_{name} {meaning}\n"
        yield f"# TYPE backstay_run_{name} {'counter' if name.endswith('_total') else 'gauge'}\n"
    for labels, value in known.items():
        yield f"backstay_run_{name}{{{labels}}} {value}\n"


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'
