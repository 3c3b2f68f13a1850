"""This node's work, attempt after attempt: its crews, their store, and the evidence that they leave."""

from __future__ import annotations

import contextlib
import logging
import os
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._worker.wire import Message
from . import binding, hardware
from .background import AwakeClock, Voice
from .board import Board, BoardError, new_store
from .crew import Crew
from .elastic import Elastic
from .janitor import Janitor
from .metrics import Metrics, RankSample
from .options import UsageError
from .settings import Node
from .warm import Warmth
from .wording import signal_name

_logger = logging.getLogger("torch.distributed.elastic.multiprocessing.api")


class Workshop:
    def __init__(
        self,
        program: str,
        options: Any,
        node: Node,
        board: Board,
        elastic: Elastic,
        janitor: Janitor,
        warmth: Warmth | None,
        metrics: Metrics | None,
        voice: Voice,
    ) -> None:
        self.program = program
        self.is_in_pod = "KUBERNETES_SERVICE_HOST" in os.environ and "JOB_COMPLETION_INDEX" in os.environ
        self.is_running = False
        self.attempt: int | None = None
        self.told_outcome: str | None = None
        self.stragglers: set[int] = set()
        self.evidence: Message = {}
        self._options, self._node, self._board, self._elastic = options, node, board, elastic
        self._janitor, self._warmth, self._metrics = janitor, warmth, metrics
        self._voice, self._clock = voice, AwakeClock()
        self._crew: Crew | None = None
        self._order: Message = {}
        self._store: Any = None
        self._binary = ""
        self._local_ranks = self._find_local_ranks()
        is_bound = not options.no_bind and not getattr(options, "numa_binding", None)
        self._places = binding.places(self._local_ranks, node.slots) if is_bound else {}

    @property
    def crew(self) -> Crew:
        assert self._crew is not None
        return self._crew

    @property
    def outcome(self) -> str | None:
        return self.crew.outcome

    def open_store(self, address: str) -> Message:
        """A new one for each attempt, or its ranks would read the last one's addresses."""
        options, board, self._store = self._options, self._board, None
        if board.kind == "static" and board.is_here:
            with contextlib.suppress(BoardError):
                board.renew_store()
                return {"address": board.host, "port": board.port, "is_hosted": True}
        address = options.local_addr or address
        if os.environ.get("TORCH_DISABLE_SHARE_RDZV_TCP_STORE") == "1":
            with socket.create_server(("", 0)) as probe:
                return {"address": address, "port": probe.getsockname()[1], "is_hosted": False}
        self._store = new_store()
        return {"address": address, "port": self._store.port, "is_hosted": True}

    def start(self, order: Message) -> None:
        self._crew = Crew(
            self._janitor, self._warmth, self._clock, waits_for_exit=not self._options.max_restarts
        )
        self._order, self.attempt, self.told_outcome, self.stragglers = order, order["attempt"], None, set()
        self._elastic.start_workers(order, self._start_worker)
        self.is_running = True

    def poll(self) -> str | None:
        self.crew.poll()
        return self.outcome

    def status(self) -> Message:
        self.told_outcome = self.outcome
        if self._metrics is not None:
            self._metrics.update(self._samples(), self._order["restarts"])
        return {"ranks": self.crew.status(), "outcome": self.outcome}

    def new_warnings(self) -> list[str]:
        """Of wrong numbers that training goes on after. Every rank gives the same."""
        texts = []
        for vitals in (worker.vitals for worker in self.crew.workers):
            texts += [found["text"] for found in vitals.numbers if not found["fatal"]]
            vitals.numbers = [found for found in vitals.numbers if found["fatal"]]
        return list(dict.fromkeys(texts))

    def has_ended_on(self, number: int) -> bool:
        return any(worker.status in (-number, 128 + number) for worker in self.crew.workers)

    def signal(self, number: int) -> None:
        self.crew.signal(number)

    def process_of(self, rank: int) -> tuple[int, str | None]:
        vitals = next(worker.vitals for worker in self.crew.workers if worker.vitals.rank == rank)
        return vitals.pid, vitals.beginning.get("gpu_uuid") or None

    def dump(self) -> list[Message]:
        return self.crew.dump() if self.is_running else []

    def stop(self, number: int, grace: float, *, gathers: bool = True) -> None:
        """With signal 0 they only get time. It `gathers` evidence of the node too."""
        if not self.is_running:
            return
        crew, self.is_running = self.crew, False
        crew.poll()
        with ThreadPoolExecutor(1) as beside:
            faults = beside.submit(hardware.faults, self.program) if gathers else None
            dumps = crew.dump_frozen() if gathers else []
            for worker in crew.running if number else ():
                self._log(
                    logging.WARNING,
                    f"Sending process {worker.process.pid} closing signal {signal_name(number)}",
                )
            crew.stop(number, grace)
            kernel = hardware.kernel_lines(crew.started_at) if gathers else ""
            found = faults.result() if faults else []
        self.evidence = {"workers": crew.evidence(), "dumps": dumps, "kernel": kernel, "faults": found}
        if gathers and (markers := hardware.recent_markers()):
            self.evidence["markers"] = markers
        crew.close()
        self._elastic.after_workers()
        for first in self._failed()[:1]:
            text = "failed (exitcode: {status}) local_rank: {local_rank} (pid: {pid})".format(**first)
            self._log(logging.ERROR, f"{text} of binary: {self._binary}")

    def summary(self) -> Exception | None:
        failed = self._failed()
        return self._elastic.summary(self._options.training_script, failed) if failed else None

    def tend_warmth(self) -> Message | None:
        """The first node returns what it has learnt, for the spares."""
        if self._warmth is not None and self._warmth.tend() and self.is_running and self._order["rank"] == 0:
            return self._warmth.notes.as_lesson()
        return None

    def untaught_lesson(self) -> Message | None:
        """What the first node has learnt since, which a spare needs now if it is to start warm."""
        if (
            self._warmth is not None
            and self._warmth.notes.changed_at is not None
            and self._order["rank"] == 0
        ):
            return self._warmth.notes.as_lesson()
        return None

    def learn(self, lesson: Message) -> None:
        if self._warmth is not None and self.attempt is None:
            self._warmth.notes.add(lesson, is_first_worker=True)

    def _log(self, level: int, text: str) -> None:
        """torchrun's own lines, which people and `diagnose` know."""
        self._voice.do(lambda: _logger.log(level, text))

    def _failed(self) -> list[Message]:
        failed = [one for one in self.evidence.get("workers", []) if one["status"] and not one["was_stopped"]]
        return sorted(failed, key=lambda worker: worker["ended_at"])

    def _find_local_ranks(self) -> list[int]:
        if self._node.slots == 1:
            return list(range(self._node.workers))
        # Slurm may show each task its own GPU alone.
        visible = os.environ.get("CUDA_VISIBLE_DEVICES") or os.environ.get("ROCR_VISIBLE_DEVICES") or ""
        return [0 if visible and "," not in visible else self._node.slot]

    def _start_worker(
        self, command: Sequence[str], environment: dict[str, str], streams: tuple[int, int]
    ) -> Any:
        local_rank, self._binary = self._local_ranks[len(self.crew.workers)], command[0]
        if self._node.slots > 1:
            environment = {
                **environment,
                "LOCAL_RANK": str(local_rank),
                "LOCAL_WORLD_SIZE": str(self._node.slots),
            }
        try:
            return self.crew.start(command, environment, streams, self._places.get(local_rank))
        except OSError as error:
            raise UsageError(f"cannot start {command[0]}: {error.strerror}") from error

    def _samples(self) -> list[RankSample]:
        return [
            RankSample(
                rank=vitals.rank,
                gpu=vitals.beginning.get("gpu", ""),
                steps=vitals.steps.get("steps", 0),
                samples=vitals.steps.get("samples", 0),
                step_s=vitals.window.get("step"),
                compute_s=vitals.window.get("compute"),
                data_s=vitals.window.get("data"),
                collective_s=vitals.window.get("wait"),
                checkpoint_time=vitals.saved_at,
                is_straggler=vitals.rank in self.stragglers,
            )
            for vitals in (worker.vitals for worker in self.crew.workers if self.is_running)
        ]
