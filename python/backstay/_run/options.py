"""torchrun's flags, read by torchrun's own parser, and ours beside them."""

from __future__ import annotations

import argparse
import uuid
from collections.abc import Sequence
from typing import Any, NoReturn

from torch.distributed.run import get_args_parser, parse_min_max_nnodes

from .._durations import seconds_in
from .slurm import Step, port_of

_EXAMPLES = """\
examples:
  backstay run --nproc-per-node 8 --max-restarts 20 train.py --lr 3e-4
  backstay run --nnodes 30:32 --rdzv-backend c10d --rdzv-endpoint n1 --max-restarts 20 train.py
  srun --no-kill backstay run --spares 1 --nproc-per-node 8 --max-restarts 20 train.py

No failure leads to a restart without --max-restarts. The exit status is the script's."""


class UsageError(Exception):
    pass


def _duration(text: str) -> float:
    seconds = seconds_in(text)
    if not seconds > 0:
        raise argparse.ArgumentTypeError(
            f'expected a duration with its unit, such as 90s or 5m, not "{text}"'
        )
    return seconds


def _duration_or_off(text: str) -> float:
    return float("inf") if text == "off" else _duration(text)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f'expected a whole number, not "{text}"')
    return int(text)


_FLAGS: dict[str, dict[str, Any]] = {
    "--hang-timeout": {
        "type": _duration_or_off,
        "default": 120.0,
        "metavar": "DURATION",
        "help": "The least time for which a job must stand idle to count as hung, or off (default: 2m)",
    },
    "--lost-after": {
        "type": _duration,
        "default": 8.0,
        "metavar": "DURATION",
        "help": "How long a rank may be frozen, or a node silent (default: 8s)",
    },
    "--spares": {
        "type": _count,
        "default": 0,
        "metavar": "N",
        "help": "Under srun, without --nnodes: keep this many nodes of the step waiting",
    },
    "--node-multiple": {
        "type": _count,
        "default": 1,
        "metavar": "N",
        "help": "Shrink and grow only to multiples of this many nodes",
    },
    "--stragglers": {
        "choices": ["report", "replace"],
        "default": "report",
        "help": "What to do about a rank that stays slow (default: report)",
    },
    "--events": {"metavar": "FILE", "help": "Add the event log to this file, and keep evidence beside it"},
    "--metrics": {"metavar": "[HOST:]PORT", "help": "Serve Prometheus metrics of this node's ranks"},
    "--controller": {
        "metavar": "URL",
        "help": "Have this controller quarantine a node with a hardware fault",
    },
    "--no-warm": {"action": "store_true", "help": "Start every worker as a new Python"},
    "--no-bind": {"action": "store_true", "help": "Do not bind workers to the cores nearest their GPU"},
    "--no-requeue": {"action": "store_true", "help": "Under Slurm, fail when too few nodes are left"},
}


def _refuse(message: str) -> NoReturn:
    raise UsageError(f"{message.replace('training_script_args', 'its arguments')}; see 'backstay run --help'")


def _parser() -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = get_args_parser()
    parser.prog, parser.usage = "backstay run", "backstay run [torchrun's flags] [ours] SCRIPT [ARG ...]"
    parser.description = "Launch training as torchrun does, and keep it going through faults."
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    parser.error = _refuse  # type: ignore[method-assign]
    ours = parser.add_argument_group("backstay's own")
    for name, details in _FLAGS.items():
        twin = "--" + name[2:].replace("-", "_")  # torchrun takes both spellings
        ours.add_argument(name, **details)
        if twin != name:
            ours.add_argument(twin, **{**details, "help": argparse.SUPPRESS})
    return parser


def parse(words: Sequence[str]) -> argparse.Namespace:
    """The script's arguments are kept from the parser, which would refuse one that abbreviates two flags."""
    parser = _parser()
    for end in (place + 1 for place, word in enumerate(words) if not word.startswith("-")):
        try:
            options = parser.parse_args(words[:end])
        except UsageError as error:
            if "training_script" in str(error):
                continue
            raise
        rest = list(words[end:])
        options.training_script_args = rest[1:] if rest[:1] == ["--"] else rest  # as argparse drops it
        return options
    try:
        return parser.parse_args(words)
    except UsageError as error:
        if "training_script" in str(error):
            _refuse("name the script to run")
        raise


def complete(options: argparse.Namespace, step: Step | None) -> None:
    """Fills in how the nodes meet, where the flags do not say. Sets `slots`, the launchers on a node."""
    try:
        least, most = parse_min_max_nnodes(options.nnodes)
    except (ValueError, RuntimeError):
        least = most = 0
    if not 0 < least <= most:
        _refuse(f'--nnodes: expected N or MIN:MAX, from 1 up, not "{options.nnodes}"')
    if options.max_restarts < 0 or options.node_multiple < 1 or options.lost_after < 2:
        _refuse("--max-restarts is at least 0, --node-multiple at least 1 and --lost-after at least 2s")
    is_told = options.standalone or options.rdzv_endpoint or options.master_addr != "127.0.0.1"
    options.slots = 1
    if step is not None and step.tasks > 1 and not is_told:
        _meet_through_slurm(options, step)
    elif options.spares:
        _refuse(
            "--spares is for the tasks of an srun step that are given no rendezvous; otherwise start more "
            "launchers than --nnodes allows, and those wait as spares"
        )
    elif options.standalone or (most == 1 and not is_told and options.master_port is None):
        options.rdzv_backend, options.rdzv_endpoint = "c10d", "localhost:0"
        options.rdzv_id = (
            str(uuid.uuid4()) if options.standalone or options.rdzv_id == "none" else options.rdzv_id
        )
    if options.master_port is None:
        options.master_port = 29500
    least, most = (nodes // options.slots for nodes in parse_min_max_nnodes(options.nnodes))
    if most % options.node_multiple:
        _refuse(f"{most} nodes are no multiple of --node-multiple {options.node_multiple}")


def _meet_through_slurm(options: argparse.Namespace, step: Step) -> None:
    least, most = parse_min_max_nnodes(options.nnodes)
    if options.nnodes == "1:1":  # the default
        least = most = step.nodes - options.spares
    elif options.spares:
        _refuse("give --spares or --nnodes; the nodes beyond --nnodes are spares")
    elif most == 1 and step.nodes > 1 and not options.max_restarts:
        return  # a job on each node, as under torchrun
    if not 0 < least <= step.nodes:
        _refuse(f"the step has {step.nodes} nodes, which is too few for --nnodes or --spares")
    if not step.is_even:
        _refuse("the nodes of this step have different numbers of tasks; give srun --ntasks-per-node")
    options.slots = step.tasks_here
    if options.slots > 1 and options.nproc_per_node != "1":
        _refuse(f"srun starts {options.slots} tasks on each node; give it one, or leave out --nproc-per-node")
    options.nnodes = f"{least * options.slots}:{most * options.slots}"
    options.rdzv_backend = "c10d"
    options.rdzv_endpoint = f"{step.first_host}:{port_of(step)}"
    options.rdzv_id = step.job if options.rdzv_id == "none" else options.rdzv_id
    options.node_rank = 0
    is_first = step.node_index == 0 and step.local_id == 0
    options.rdzv_conf = ",".join(filter(None, [options.rdzv_conf, f"is_host={int(is_first)}"]))
