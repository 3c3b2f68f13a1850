"""Calls `backstay check`, and reads the JSON of backstay's commands."""

from __future__ import annotations

import json
from typing import Any

from .programs import output_of

# Check's own deadline comes first, so that a hung driver does not cost the findings of the fabric.
_READING_SECONDS = 4
_PROGRAM_SECONDS = 5.5


def check(program: str, *options: str) -> list[dict[str, Any]]:
    """The findings, whatever the exit status."""
    done = output_of(
        [program, "check", "--json", f"--timeout={_READING_SECONDS}s", *options], _PROGRAM_SECONDS
    )
    return list(parsed(done.output).get("checks", []))


def parsed(text: str) -> dict[str, Any]:
    """Empty unless it is a JSON object."""
    try:
        document = json.loads(text)
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}
