"""Three busy processes on one CPU, which say so when they find their pinning gone. A step is a sum."""

import os
import sys
from pathlib import Path

progress = Path(sys.argv[1])
cpus = {min(os.sched_getaffinity(0))}
os.sched_setaffinity(0, cpus)
is_first = os.fork() != 0 and os.fork() != 0
steps = 0
was_pinned = True
while True:
    sum(range(500_000))
    steps += 1
    is_pinned = os.sched_getaffinity(0) == cpus
    if was_pinned and not is_pinned:
        print("no longer pinned", flush=True)
    was_pinned = is_pinned
    if is_first:
        progress.with_suffix(".new").write_text(f"{steps}\n")
        progress.with_suffix(".new").replace(progress)
