"""Where this process's threads are. No source is read, since the disk may be what hangs."""

from __future__ import annotations

import _thread
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Any

Frame = tuple[str, int, str]  # file, line, function

_OWN_FOLDER = os.path.dirname(__file__)
_STANDARD_FOLDER = os.path.dirname(os.__file__)


def is_library(file: str) -> bool:
    return file.startswith((_STANDARD_FOLDER, "<")) or "/site-packages/" in file or "/dist-packages/" in file


def frames_of(thread: int) -> list[Frame]:
    """Innermost first."""
    frame = sys._current_frames().get(thread)
    return _plain(traceback.walk_stack(frame)) if frame is not None else []


def place(frames: Sequence[Frame]) -> str:
    """The innermost line that the user wrote."""
    own = [frame for frame in frames if not is_library(frame[0])] or frames
    return "{}:{} in {}".format(*own[0]) if own else ""


def text(main: int) -> str:
    threading = sys.modules.get("threading")
    names = {thread.ident: thread.name for thread in threading.enumerate()} if threading else {}
    lines = []
    for thread in sorted(sys._current_frames().keys() - {_thread.get_ident()}, key=lambda one: one != main):
        lines.append(f"Thread {names.get(thread, thread)} (most recent call first):")
        lines += ['  File "{}", line {} in {}'.format(*frame) for frame in frames_of(thread)]
    return "\n".join(lines) + "\n"


def describe(error: BaseException) -> dict[str, Any]:
    frames = _plain(traceback.walk_tb(error.__traceback__))[::-1]
    last_line = traceback.format_exception_only(type(error), error)[
        -1 if isinstance(error, SyntaxError) else 0
    ]
    return {
        "type": type(error).__name__,
        "text": last_line.strip().partition("\n")[0][:400],
        "place": place(frames),
    }


def _plain(walk: Any) -> list[Frame]:
    frames = [(frame.f_code.co_filename, line or 0, frame.f_code.co_name) for frame, line in walk]
    return [frame for frame in frames if not frame[0].startswith(_OWN_FOLDER)]
