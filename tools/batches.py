"""Sorts source files into batches that are likely to compile as one file.

It reads the text with patterns, so it can be wrong. Its callers then take the batch apart.
"""

import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OUR_INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
PRIVATE_BLOCK = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
DECLARED_NAME = re.compile(
    r"^(?!using (?!enum )[\w: ]+;|[A-Z_]+\()(?=[\w[])[^=({\n]*?(\w+)(?:\[\])?(?: final)?(?: :| =| ?\{|\(|;)",
    re.MULTILINE,
)
ENUMERATOR = re.compile(r"^  (k[A-Z]\w*)(?: = .*)?,", re.MULTILINE)
TYPE_NAME = re.compile(r"^(?:struct|class|enum class|using) (\w+)(?: final)? [:={]", re.MULTILINE)
WORD = re.compile(r"\w+")
BATCH_FILES = 16


@cache
def included_by(path: Path) -> list[Path]:
    names = OUR_INCLUDE.findall(path.read_text())
    return [header for name in names for top in ("src", "tests") if (header := ROOT / top / name).exists()]


def with_our_headers(source: Path) -> list[Path]:
    found = [source]
    for path in found:
        found += [header for header in included_by(path) if header not in found]
    return found


@cache
def names_in(path: Path, pattern: re.Pattern[str]) -> set[str]:
    return set(pattern.findall(path.read_text()))


def private_names(source: Path) -> set[str]:
    """The names that a file declares for itself, roughly. One that is missed only costs time."""
    blocks = PRIVATE_BLOCK.findall(source.read_text())
    return {
        name for block in blocks for pattern in (DECLARED_NAME, ENUMERATOR) for name in pattern.findall(block)
    }


class Batch:
    def __init__(self, source: Path) -> None:
        headers = with_our_headers(source)[1:]
        self.files = [source]
        self.private = private_names(source)
        self.shared = {name for path in headers for name in names_in(path, DECLARED_NAME)}
        self.types = {(name, path) for path in headers for name in names_in(path, TYPE_NAME)}

    def can_take(self, other: "Batch") -> bool:
        if len(self.files) + len(other.files) > BATCH_FILES:
            return False
        if other.private & (self.private | self.shared) or other.shared & self.private:
            return False
        # A type from our headers would hide its namesake in an outer namespace from the files that follow.
        namesakes = {name for name, _ in self.types - other.types} & {name for name, _ in other.types}
        return not any(namesakes & names_in(source, WORD) for source in other.files)

    def take(self, other: "Batch") -> None:
        self.files += other.files
        self.private |= other.private
        self.shared |= other.shared
        self.types |= other.types


def batches_of(sources: list[Path]) -> list[list[Path]]:
    batches: list[Batch] = []
    for single in map(Batch, sorted(sources)):
        if batch := next((batch for batch in batches if batch.can_take(single)), None):
            batch.take(single)
        else:
            batches.append(single)
    return [batch.files for batch in batches]
