"""Runs clang-tidy on the given source files (default: all), skipping those that passed before.

A pass is remembered under a hash of the linter, its settings, the flags and the content of the file and of
each of our headers that it includes. No path outside the checkout enters the hash, so clones share a cache.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from batches import ROOT, batches_of, with_our_headers

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "backstay" / "tidy"
TIDY = "clang-tidy-19"

Flags = tuple[str, ...]


def clang_flags(command: str) -> Flags:
    """Keeps the flags that change the meaning of the code; clang cannot read g++'s precompiled headers."""
    words = shlex.split(command)
    flags = []
    for word, following in zip(words, words[1:], strict=False):
        if word == "-isystem":
            flags += [word, following]
        elif word.startswith(("-D", "-I", "-std=")):
            flags.append(word)
    return tuple(flags)


def pass_marker(source: Path, flags: Flags, linter: bytes) -> Path:
    digest = hashlib.sha256(linter + " ".join(flags).replace(str(ROOT), "").encode())
    for path in with_our_headers(source):
        digest.update(path.read_bytes())
    return CACHE / digest.hexdigest()


def clean_among(batch: list[Path], flags: Flags) -> list[Path]:
    """Checks the files as one, since nearly all the time goes on the library headers that they share."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=ROOT / "build") as joined:
        joined.writelines(f'#include "{source}"  // NOLINT\n' for source in batch)
        joined.flush()
        command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", joined.name, "--", *flags]
        result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == 0:
        return batch
    if "clang-diagnostic-error" in result.stdout and len(batch) > 1:
        # Their names clash after all, so the first that does not compile here is checked alone.
        errors = "".join(line for line in result.stdout.splitlines() if "clang-diagnostic-error" in line)
        odd = next((source for source in batch if str(source) in errors), batch[-1])
        return clean_among([odd], flags) + clean_among([source for source in batch if source != odd], flags)
    print(result.stdout or result.stderr, flush=True)
    return []


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    linter = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    wanted = [Path(name).resolve() for name in sys.argv[1:]] or [ROOT / "src", ROOT / "tests"]
    flags = {
        Path(entry["file"]).resolve(): clang_flags(entry["command"])
        for entry in json.loads((ROOT / "build" / "compile_commands.json").read_text())
        if any(Path(entry["file"]).resolve().is_relative_to(path) for path in wanted)
    }
    markers = {source: pass_marker(source, flags[source], linter) for source in flags}
    by_flags = defaultdict(list)
    for source in flags:
        if not markers[source].exists():
            by_flags[flags[source]].append(source)

    def check(batch: list[Path]) -> None:
        for source in clean_among(batch, flags[batch[0]]):
            markers[source].touch()

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(check, [batch for sources in by_flags.values() for batch in batches_of(sources)]))
    clean = sum(marker.exists() for marker in markers.values())
    print(f"clang-tidy: {clean} of {len(markers)} files are clean")
    return 0 if markers and clean == len(markers) else 1


if __name__ == "__main__":
    sys.exit(main())
