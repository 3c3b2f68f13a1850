"""The manual's pages, as text and as fenced blocks."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BACKSTAY = REPOSITORY / "build/backstay"
REFERENCE = REPOSITORY / "build/backstay-reference"
PAGES = [
    REPOSITORY / "README.md",
    *sorted(
        page for folder in ["docs", "deploy", "examples"] for page in (REPOSITORY / folder).rglob("*.md")
    ),
]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    place: str  # "docs/run.md:6"
    language: str
    text: str


def name_of(page):
    return str(page.relative_to(REPOSITORY))


def blocks_of(page):
    text = page.read_text()
    for found in FENCE.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        yield Block(f"{name_of(page)}:{line}", found[1], textwrap.dedent(found[2]))


def prose_of(page):
    return FENCE.sub("", page.read_text())


def text_of(*patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in sorted(REPOSITORY.glob(pattern)))
