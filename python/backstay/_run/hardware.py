"""What this node's hardware says about a failure or a straggler, and telling the controller of it.

`program` is the path of backstay. Whatever cannot be read is left out.
"""

from __future__ import annotations

from typing import Any

from .kernel_log import kernel_lines
from .markers import recent_markers
from .node_check import check
from .reporting import report
from .surroundings import describe, surroundings

__all__ = ["describe", "faults", "kernel_lines", "recent_markers", "report", "surroundings"]


def faults(program: str) -> list[dict[str, Any]]:
    """What is broken now in the GPUs and the fabric. The kernel's log is left out: its faults may be old."""
    return [
        {key: finding.get(key) for key in ("name", "component", "detail", "glyph", "injected")}
        for finding in check(program, "--only", "gpu.,ib.")
        if finding.get("status") == "failed" and finding.get("subject") == "node"
    ]
