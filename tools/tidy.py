"""Runs clang-tidy on the given source files (default: all), skipping those that passed before.

A pass is remembered under a hash of the linter, its settings, the flags and the content of the file and of
each of our headers that it includes. No path outside the checkout enters the hash, so clones share a cache.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "backstay" / "tidy"
TIDY = "clang-tidy-19"
OUR_INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def clang_flags(command: str) -> list[str]:
    """Keeps the flags that change the meaning of the code; clang cannot read g++'s precompiled headers."""
    words = shlex.split(command)
    flags = []
    for word, following in zip(words, words[1:], strict=False):
        if word == "-isystem":
            flags += [word, following]
        elif word.startswith(("-D", "-I", "-std=")):
            flags.append(word)
    return flags


def with_our_headers(source: Path) -> list[Path]:
    found = [source]
    for path in found:
        for name in OUR_INCLUDE.findall(path.read_text()):
            candidates = (ROOT / "src" / name, ROOT / "tests" / name)
            found += [header for header in candidates if header.exists() and header not in found]
    return found


def check(source: Path, flags: list[str], linter: bytes) -> bool:
    digest = hashlib.sha256(linter + " ".join(flags).replace(str(ROOT), "").encode())
    for path in with_our_headers(source):
        digest.update(path.read_bytes())
    passed = CACHE / digest.hexdigest()
    if passed.exists():
        return True
    result = subprocess.run([TIDY, "--quiet", source, "--", *flags], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    passed.touch()
    return True


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    linter = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    wanted = [Path(name).resolve() for name in sys.argv[1:]] or [ROOT / "src", ROOT / "tests"]
    jobs = {
        Path(entry["file"]).resolve(): clang_flags(entry["command"])
        for entry in json.loads((ROOT / "build" / "compile_commands.json").read_text())
        if any(Path(entry["file"]).resolve().is_relative_to(path) for path in wanted)
    }
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: check(source, jobs[source], linter), jobs))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
