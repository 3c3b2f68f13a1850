"""The markers that `backstay chaos` leaves on a node, by which `diagnose` tells an injected fault."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

_ROOTS_FOLDER = "/var/lib/backstay-chaos"
_RECENT_SECONDS = 24 * 3600
_MOST_BYTES = 64 << 10
_MOST_MARKERS = 20


def recent_markers() -> str:
    """One on each line. What cannot be read is left out."""
    in_home = os.path.expanduser(f"~/.local/state/backstay/chaos/{os.uname().nodename}")
    own = os.environ.get("BACKSTAY_CHAOS_STATE") or in_home
    found = []
    for folder in {_ROOTS_FOLDER, own}:
        with suppress(OSError):
            for path in Path(folder, "markers").glob("*.json"):
                status = path.stat()
                if status.st_mtime > time.time() - _RECENT_SECONDS and 0 < status.st_size <= _MOST_BYTES:
                    found.append((status.st_mtime, path.read_text(errors="replace").strip() + "\n"))
    # A job that was started with faulty settings carries its own.
    if carried := os.environ.get("BACKSTAY_CHAOS_MARKER"):
        found.append((time.time(), carried[:_MOST_BYTES] + "\n"))
    return "".join(text for _, text in sorted(found)[-_MOST_MARKERS:])
