"""Checks that each folder under src/ includes only the folders before it (see docs/architecture.md)."""

import re
import sys
from pathlib import Path

# `records` comes before `gpu` and `cluster`, which give their readings in its types.
ORDER = [
    *["base", "os"],
    *["formats", "net", "view"],
    *["catalog", "logs", "records", "gpu", "topology", "cluster"],
    *["correlate", "redact", "diagnose", "health", "collect", "probe", "checkpoint", "replica"],
    *["placement", "planning", "demo"],
    *["agent", "controller", "shim", "chaos"],
    *["cli", "reference", "burn", "binding"],
]
# The generator must not know what the analysis looks for, or the demo and the tests would prove nothing.
# Checkpoints are linked into trainers, which nothing of the network or the outside may bring down.
# So is the verbs shim, which needs only libc and libibverbs.
ONLY = {
    "demo": ["base", "os", "formats", "demo"],
    "checkpoint": ["base", "os", "formats", "view", "checkpoint"],
    "binding": ["base", "os", "formats", "checkpoint", "binding"],
    "shim": ["shim"],
}


def problems(path: Path) -> list[str]:
    folder = path.parent.name
    if folder not in ORDER:
        return [f"{path}: add {folder} to ORDER in {Path(__file__).name}"]
    allowed = ONLY.get(folder, ORDER[: ORDER.index(folder) + 1])
    included = re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)
    return [f"{path}: {folder} may not include {other}" for other in included if other not in allowed]


if __name__ == "__main__":
    sources = sorted((Path(__file__).resolve().parent.parent / "src").glob("*/*"))
    sys.exit("\n".join(problem for path in sources for problem in problems(path)) or None)
