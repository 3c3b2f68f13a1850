"""TorchElastic's agent, which gives workers their environment and logs, with our rendezvous and our start."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

from torch.distributed import HashStore
from torch.distributed.elastic.agent.server.api import Worker, WorkerSpec
from torch.distributed.elastic.agent.server.local_elastic_agent import LocalElasticAgent
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError, ProcessFailure
from torch.distributed.elastic.multiprocessing.subprocess_handler import SubprocessHandler
from torch.distributed.elastic.rendezvous import RendezvousHandler, RendezvousInfo, RendezvousStoreInfo

from .._worker.wire import Message

# The command, its environment, and the descriptors for its output and errors.
Starter = Callable[[Sequence[str], dict[str, str], tuple[int, int]], Any]


class _Rendezvous(RendezvousHandler):
    """Its outcome is the leader's order to start."""

    def __init__(self, backend: str, run_id: str) -> None:
        self.order: Message = {}
        self._backend, self._run_id = backend, run_id

    @property
    def use_agent_store(self) -> bool:
        return bool(self.order["is_hosted"])

    def next_rendezvous(self) -> Any:
        order = self.order
        workers_store = RendezvousStoreInfo(order["address"], order["port"])
        return RendezvousInfo(HashStore(), order["group_rank"], order["groups"], workers_store)

    def get_backend(self) -> str:
        return self._backend

    def get_run_id(self) -> str:
        return self._run_id

    def is_closed(self) -> bool:
        return False

    def set_closed(self) -> None:
        """The leader ends the job."""

    def num_nodes_waiting(self) -> int:
        return 0

    def shutdown(self) -> bool:
        return True


def _taken_from(config: Any, names: Sequence[str]) -> dict[str, Any]:
    """Which settings the agent takes differs between releases."""
    return {name: getattr(config, name) for name in names if getattr(config, name, None) is not None}


class Elastic(LocalElasticAgent):
    def __init__(self, config: Any, command: str, arguments: Sequence[str]) -> None:
        self._meeting = _Rendezvous(config.rdzv_backend, config.run_id)
        spec = WorkerSpec(
            local_world_size=config.nproc_per_node,
            rdzv_handler=self._meeting,
            entrypoint=command,
            args=tuple(arguments),
            **_taken_from(config, [field.name for field in dataclasses.fields(WorkerSpec)]),
        )
        super().__init__(spec, **_taken_from(config, list(inspect.signature(LocalElasticAgent).parameters)))

    def start_workers(self, order: Message, start: Starter) -> None:
        def popen(handler: Any, command: Sequence[str], environment: dict[str, str]) -> Any:
            files = (handler._stdout, handler._stderr)
            output, errors = (file.fileno() if file else number for number, file in enumerate(files, 1))
            return start(command, environment, (output, errors))

        self._meeting.order = order
        self._remaining_restarts = self._worker_group.spec.max_restarts - order["restarts"]
        with mock.patch.object(SubprocessHandler, "_popen", popen), _keeping_our_handlers():
            self._initialize_workers(self._worker_group)

    def after_workers(self) -> None:
        """Logs how they ended, and passes on the rest of their output. They must be gone or beyond help."""
        context = self._pcontext
        for local_rank, handler in list(context.subprocess_handlers.items()):
            if handler.proc.poll() is None:  # it would be waited for again
                del context.subprocess_handlers[local_rank]
            for file in (handler._stdout, handler._stderr):
                if file:
                    file.close()
        self._shutdown()

    def summary(self, name: str, failed: Sequence[Message]) -> Exception:
        """torchrun's, of these workers' evidence."""
        failures = {}
        for worker in failed:
            local_rank = worker["rank"] - self._meeting.order["rank"]
            error_file = self._pcontext.error_files[local_rank]
            failure = ProcessFailure(worker["local_rank"], worker["pid"], worker["status"], error_file)
            failure.timestamp = min(failure.timestamp, int(worker["ended_at"]))
            failures[worker["rank"]] = failure
        error: Exception = ChildFailedError(name, failures)
        return error

    def _assign_worker_ranks(self, *_: Any, **__: Any) -> list[Any]:
        order = self._meeting.order
        return [
            Worker(
                local,
                order["rank"] + local,
                order["role_rank"] + local,
                order["world_size"],
                order["role_world_size"],
            )
            for local in range(self._worker_group.spec.local_world_size)
        ]


@contextlib.contextmanager
def _keeping_our_handlers() -> Iterator[None]:
    """TorchElastic's would raise wherever the main thread happens to be."""
    with mock.patch.object(signal, "signal"):
        yield
