"""Watches what the script imports, and which variables it had set by then."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
from collections import deque
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any


class ImportWatch:
    """A finder that finds nothing. It calls `on_torch` once PyTorch is imported.

    It `tells` of "imports" and variables, of "variables" alone, or of nothing.
    """

    def __init__(self, on_torch: Callable[[], None], tells: str | None) -> None:
        self._on_torch = on_torch
        self._tells = tells
        self._awaits_torch = "torch" not in sys.modules
        self._environment = self._variables()
        self._story: deque[str | list[str | None]] = deque()  # a module's name, or a variable and its value

    def start(self) -> None:
        sys.meta_path.insert(0, self)
        if not self._awaits_torch:
            self._on_torch()

    def stop(self) -> None:
        self._tells = None

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if self._tells:
            self._note_variables()
        if self._tells == "imports":
            self._story.append(fullname)
        return self._find_torch() if fullname == "torch" and self._awaits_torch else None

    def news(self) -> dict[str, Any] | None:
        if self._tells:
            self._note_variables()
        story, files = [], {}
        while self._story:
            item = self._story.popleft()
            if isinstance(item, str):
                module = sys.modules.get(item)
                if module is None and not self._story:  # it may still be being sought
                    self._story.appendleft(item)
                    break
                if module is None:
                    continue
                if "." not in item:
                    files[item] = _file_of(module)
            story.append(item)
        return {"story": story, "files": files} if story else None

    @staticmethod
    def _variables() -> dict[bytes, bytes]:
        return dict(getattr(os.environ, "_data", {}))  # as bytes, which spares each import their decoding

    def _note_variables(self) -> None:
        before, self._environment = self._environment, self._variables()
        if before != self._environment:
            for name in {name for name, _ in before.items() ^ self._environment.items()}:
                value = self._environment.get(name)
                self._story.append([os.fsdecode(name), None if value is None else os.fsdecode(value)])

    def _find_torch(self) -> ModuleSpec | None:
        self._awaits_torch = False
        try:
            spec = importlib.util.find_spec("torch")
        finally:
            self._awaits_torch = True
        loader: Any = spec and spec.loader

        def exec_module(module: Any) -> None:
            del loader.exec_module
            loader.exec_module(module)
            self._awaits_torch = False
            self._on_torch()

        with contextlib.suppress(AttributeError):  # there is none
            loader.exec_module = exec_module
        return spec


def _file_of(module: Any) -> str | None:
    """Without its own __getattribute__, which would run a lazy module."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return file if isinstance(file, str) else None
