"""The end of this node's kernel log, as `backstay diagnose` reads it."""

from __future__ import annotations

import re
import time
from datetime import datetime, timezone

from .programs import output_of

_MOST_CHARACTERS = 64 << 10
_SECONDS = 2.0
_DATED = re.compile(r"(\d{4}-\d\d-\d\dT[\d:]{8})[,.](\d{6})([+-]\d\d):?(\d\d) ")
_SINCE_BOOT = re.compile(r"\[ *(\d+\.\d+)\] ")


def kernel_lines(since: float) -> str:
    """From that Unix time on, with dates and the zone. Empty if this user may not read it."""
    done = output_of(["dmesg", "--time-format", "iso"], _SECONDS)
    if done.status not in (0, None):
        done = output_of(["dmesg"], _SECONDS)  # BusyBox's knows no dates
    if done.status != 0:
        return ""
    boot = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    kept: list[str] = []
    for line in done.output[-_MOST_CHARACTERS:].splitlines(keepends=True):
        stamp, dated = _dated(line, boot)
        # A line with no stamp continues the one before it, or is the stump of one.
        if kept or (stamp is not None and stamp >= since):
            kept.append(dated)
    text = "".join(kept)
    return text if len(text) <= _MOST_CHARACTERS else text[-_MOST_CHARACTERS:].partition("\n")[2]


def _dated(line: str, boot: float) -> tuple[float | None, str]:
    try:
        if found := _DATED.match(line):
            return datetime.fromisoformat("{}.{}{}:{}".format(*found.groups())).timestamp(), line
        if found := _SINCE_BOOT.match(line):
            moment = datetime.fromtimestamp(boot + float(found[1]), timezone.utc)  # noqa: UP017
            return moment.timestamp(), f"{moment:%Y-%m-%dT%H:%M:%S,%f}+00:00 {line[found.end() :]}"
    except (ValueError, OverflowError, OSError):
        pass
    return None, line
