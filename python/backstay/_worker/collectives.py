"""What PyTorch knows of this rank's collectives. Without a process group, nothing."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from .stacks import Frame

# Each backend has a recorder of its own, and which there are differs between releases.
_RECORDERS: tuple[tuple[str, dict[str, str]], ...] = (
    ("_dump_nccl_trace_json", {}),
    ("_dump_fr_trace_json", {"backend": "nccl2"}),
    ("_dump_fr_trace_json", {"backend": "nccl-lazy"}),
    ("_dump_fr_trace_json", {}),
)
_ENTRIES_KEPT = 32


def groups() -> dict[Any, str]:
    world = getattr(sys.modules.get("torch.distributed.distributed_c10d"), "_world", None)
    return dict(world.pg_names) if world is not None else {}


def issued() -> dict[str, int]:
    """How many collectives this rank has begun in each group."""
    counts = {}
    for group, name in groups().items():
        with contextlib.suppress(Exception):  # not every backend counts
            counts[name] = int(group._get_sequence_number_for_group())
    return counts


def _recordings(with_entries: bool) -> Iterator[dict[str, Any]]:
    c10d = sys.modules.get("torch._C._distributed_c10d")
    for name, which in _RECORDERS if groups() else ():
        with contextlib.suppress(AttributeError, RuntimeError, TypeError, ValueError):
            yield json.loads(getattr(c10d, name)(includeCollectives=with_entries, **which))


def is_waiting(frames: Sequence[Frame]) -> bool:
    """Whether a collective is under way. The stack must do where Gloo has no recorder."""
    if frames and frames[0][0].endswith("torch/distributed/distributed_c10d.py"):
        return True
    return any(
        int(status["last_enqueued_collective"]) > int(status["last_completed_collective"])
        for recording in _recordings(with_entries=False)
        for status in recording.get("pg_status", {}).values()
    )


def flight_record() -> dict[str, Any] | None:
    """Cut to what explains a stall: of each group, the oldest unfinished entries and the newest ones."""
    for recording in _recordings(with_entries=True):
        by_group: dict[str, list[dict[str, Any]]] = {}
        for entry in recording.get("entries", []):
            by_group.setdefault(str(entry["process_group"]), []).append(entry)
        kept = {}
        for entries in by_group.values():
            unfinished = [entry for entry in entries if not entry.get("retired")]
            kept.update({e["record_id"]: e for e in unfinished[:_ENTRIES_KEPT] + entries[-_ENTRIES_KEPT:]})
        if kept:
            return {**recording, "entries": [kept[number] for number in sorted(kept)]}
    return None
