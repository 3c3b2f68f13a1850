"""Where a worker, or the template of warm workers, begins."""

from __future__ import annotations

import json
import sys

from .monitor import Monitor


def start(text: str) -> None:
    """Returns only in a process that is to run the script."""
    settings = json.loads(text)
    if "template" in settings:
        from .template import Template

        settings = Template(settings).serve()
    try:
        Monitor(settings).start()
    except OSError as error:
        print(f"backstay: this process is not watched for hangs: {error}", file=sys.stderr)
