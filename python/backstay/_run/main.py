"""Puts a launcher together from its flags and its surroundings, and runs it."""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import socket
import sys
import time
import traceback
import uuid
from collections.abc import Sequence
from typing import Any

from torch.distributed.elastic.multiprocessing.errors import record
from torch.distributed.run import config_from_args

from .._worker import titles
from . import options as flags
from . import processes
from .agent import Agent
from .background import Voice
from .board import Board
from .elastic import Elastic
from .janitor import Janitor
from .journal import Journal
from .leader import Leader
from .link import Link
from .metrics import Metrics
from .options import UsageError
from .settings import WARNINGS, Node, Rules
from .slurm import Step, step_of
from .warm import Warmth
from .workshop import Workshop

_ENDING_SIGNALS = "SIGTERM,SIGINT,SIGHUP,SIGQUIT"
_RECORDER_VARIABLES = ("TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE")  # the new name and the old
_RECORDER_ENTRIES = "2000"


def main(program: str, words: Sequence[str]) -> int:
    titles.show_command(os.fsencode("\0".join(["backstay", "run", *words])))  # in place of `python -c ...`
    voice = Voice()
    try:
        with contextlib.ExitStack() as parts:
            status = _launch(program, words, voice, parts)
    except UsageError as error:
        voice.say(str(error))
        status = 2
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    voice.finish(10)
    sys.stdout.flush()
    sys.stderr.flush()
    # Our threads may be inside PyTorch, which would abort Python's own shutdown.
    os._exit(status)


def _launch(program: str, words: Sequence[str], voice: Voice, parts: contextlib.ExitStack) -> int:
    options, step = flags.parse(words), step_of(os.environ)
    flags.complete(options, step)
    try:
        config, command, arguments = _configure(options)
        _allow_many_sockets(config.max_nodes)
        board = Board(config)
        rules, node = _rules(options, config, board, step), _node(options, config, step)
        metrics = Metrics(options.metrics, rules.job, node.host) if options.metrics else None
    except (ValueError, OSError) as error:
        raise UsageError(str(error)) from error
    janitor = parts.enter_context(contextlib.closing(Janitor()))
    warmth = None
    if _may_be_warm(options, config):
        at = len(arguments) - len(options.training_script_args)
        warmth = Warmth([command, *arguments[:at]], arguments[at:], janitor, voice.say)
        parts.callback(warmth.close)
    elastic = Elastic(config, command, arguments)
    shop = Workshop(program, options, node, board, elastic, janitor, warmth, metrics, voice)
    journal = Journal(_events_file(options, config), rules.job, program, janitor.scratch, voice.say)
    parts.callback(journal.finish)

    def lead(token: Any) -> bool:
        leader = Leader(board, rules, node, journal, voice, tells_all=step is None)
        if is_ours := leader.claim(token, options.local_addr):
            parts.callback(leader.finish)
            parts.callback(lambda: link.close())
        return is_ours

    link = Link(board, rules, lead, voice.say)
    agent = Agent(options, rules, node, shop, link, voice, journal)
    for number in {*_ending_signals(config), *WARNINGS}:
        signal.signal(number, lambda heard, _: agent.signals.append(heard))
    if warmth is not None:
        warmth.is_called_off = agent.is_told_to_end
        warmth.start()
    link.start()
    status = agent.run()
    link.close()
    if status and (summary := shop.summary()) is not None:
        voice.finish(10)
        _print_as_torchrun(summary)
        if agent.last_words:  # which `tail` must show
            voice.say(agent.last_words)
    return status


def _configure(options: Any) -> tuple[Any, str, list[str]]:
    if options.run_path:  # which torchrun runs in a process of multiprocessing's; the script cannot tell
        options.run_path, options.no_python, options.module = False, False, False
    is_file = not options.module and not options.no_python
    if is_file and not os.path.exists(options.training_script):
        raise UsageError(f"{options.training_script}: there is no such script")
    config, command, arguments = config_from_args(options)
    if config.nproc_per_node < 1 or config.monitor_interval <= 0:
        raise UsageError("--nproc-per-node and --monitor-interval must be above 0")
    if hasattr(config, "signals_to_handle"):
        os.environ["TORCHELASTIC_SIGNALS_TO_HANDLE"] = config.signals_to_handle
    if not any(name in os.environ for name in _RECORDER_VARIABLES):
        os.environ[_recorder_variable()] = _RECORDER_ENTRIES
    return config, command, arguments


def _recorder_variable() -> str:
    """A release that knows the new name warns of the old."""
    return _RECORDER_VARIABLES[
        0 if hasattr(sys.modules["torch._C._distributed_c10d"], "_dump_fr_trace") else 1
    ]


def _ending_signals(config: Any) -> list[int]:
    names = [name.strip() for name in getattr(config, "signals_to_handle", _ENDING_SIGNALS).split(",")]
    catchable = {one.name: one for one in signal.Signals if one not in (signal.SIGKILL, signal.SIGSTOP)}
    if unknown := [name for name in names if name not in catchable]:
        raise UsageError(f'--signals-to-handle: "{unknown[0]}" is no signal that can be caught')
    return [catchable[name] for name in names]


def _may_be_warm(options: Any, config: Any) -> bool:
    may_restart = config.max_restarts or config.min_nodes < config.max_nodes
    is_wrapped = options.no_python or getattr(config, "numa_options", None) or "PYTHON_EXEC" in os.environ
    return bool(may_restart and not is_wrapped and not options.no_warm)


def _rules(options: Any, config: Any, board: Board, step: Step | None) -> Rules:
    def seconds(name: str, otherwise: float) -> float:
        return float(board.parameters.get_as_int(name, otherwise))

    is_alone = config.rdzv_endpoint == "localhost:0"
    is_whole_step = step is not None and step.tasks >= config.min_nodes
    # One of several independent tasks must not requeue the others.
    is_all = (step is None or step.tasks == 1) if is_alone else is_whole_step
    is_batch = "SLURM_JOB_ID" in os.environ and is_all
    return Rules(
        job=os.environ.get("SLURM_JOB_ID") or config.run_id,
        least=config.min_nodes,
        most=config.max_nodes,
        max_restarts=config.max_restarts,
        multiple=options.node_multiple,
        hang_timeout=options.hang_timeout,
        lost_after=options.lost_after,
        last_call=seconds("last_call_timeout", 30),
        join_timeout=seconds("join_timeout", seconds("timeout", 900) if board.kind == "static" else 600),
        shutdown_timeout=getattr(config, "shutdown_timeout", 30),
        began=time.time() - processes.own_age(),
        replaces_stragglers=options.stragglers == "replace",
        outlives_leader=config.max_restarts > 0
        and (not board.is_here or "JOB_COMPLETION_INDEX" in os.environ),
        may_requeue=is_batch and config.max_restarts > 0 and not options.no_requeue,
        launchers=1 if is_alone else step.tasks if step and is_whole_step else None,
        is_alone=is_alone,
    )


def _node(options: Any, config: Any, step: Step | None) -> Node:
    name = uuid.uuid4().hex[:12]
    scheduled_on = os.environ.get("SLURMD_NODENAME") or os.environ.get("NODE_NAME")
    index = os.environ.get("SLURM_PROCID" if step else "JOB_COMPLETION_INDEX", "")
    order = (
        options.node_rank if config.rdzv_backend == "static" else int(index) if index.isdecimal() else None
    )
    host = scheduled_on or socket.gethostname()
    return Node(
        id=name,
        host=host,
        machine=host if options.slots > 1 else name,
        is_scheduled=bool(scheduled_on),
        workers=config.nproc_per_node,
        role=config.role,
        order=order,
        slot=step.local_id if step and options.slots > 1 else 0,
        slots=options.slots,
    )


def _events_file(options: Any, config: Any) -> str:
    """Empty if no logs are kept."""
    folder = config.logs_specs.root_log_dir
    if not options.events and folder == os.devnull:
        return ""
    return os.path.abspath(options.events or os.path.join(folder, "backstay.jsonl"))


def _allow_many_sockets(launchers: int) -> None:
    """Only if need be, since the workers inherit it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < 4 * launchers + 512:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _print_as_torchrun(summary: Exception) -> None:
    def fail() -> None:
        raise summary

    with contextlib.suppress(Exception):
        record(fail)()  # which writes the launcher's own error file, if one is asked for
    traceback.print_exception(type(summary), summary, None)
