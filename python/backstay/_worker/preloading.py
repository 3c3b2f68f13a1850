"""Imports modules ahead of the script, and finds out whether the script could tell."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import importlib.util
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .stacks import is_library

# What PyTorch's libraries read as they are loaded, where Python cannot see it.
_READ_BY_NATIVE_CODE = (
    *(
        "OMP_",
        "GOMP_",
        "KMP_",
        "MKL_",
        "OPENBLAS_",
        "PYTORCH_CUDA_ALLOC",
        "PYTORCH_HIP_ALLOC",
        "PYTORCH_ALLOC",
    ),
    *("TORCH_CPP_LOG", "TORCH_DISTRIBUTED_DEBUG", "TORCH_SHOW_CPP"),
)
_CUDA_ERROR_NOT_INITIALIZED = 3
_ALL = "*"


class Reading(NamedTuple):
    module: str
    variable: str
    value: str | None


class Lesson:
    """What a worker imported, in order, and the variables that were set for it or by it meanwhile."""

    def __init__(self, story: list[Any], files: dict[str, str | None]) -> None:
        self._files = files
        self._positions: dict[str, int] = {}
        self._changes: dict[str, list[tuple[int, str | None]]] = {}
        for position, item in enumerate(story):
            if isinstance(item, str):
                self._positions.setdefault(item, position)
            else:
                self._changes.setdefault(item[0], []).append((position, item[1]))

    def packages(self) -> list[list[str]]:
        """The modules that are yet to be imported here, by package. The user's own are never among them."""
        by_package: dict[str, list[str]] = {}
        for name in self._positions:
            package = name.partition(".")[0]
            file = self._files.get(package) or getattr(sys.modules.get(package), "__file__", None)
            if name not in sys.modules and file and is_library(file):
                by_package.setdefault(package, []).append(name)
        return list(by_package.values())

    def objection(self, readings: Iterable[Reading]) -> str | None:
        """Why the modules of this process are not as that worker's were."""
        for module, variable, value in readings:
            for name, own in [(variable, value)] if variable != _ALL else self._sought_by(module):
                if any(theirs != own for theirs in self._value_at(name, module)):
                    return f"{module} reads {name} when it is imported, and the script or its rank sets that"
        for package, file in self._files.items():
            if package in sys.modules and getattr(sys.modules[package], "__file__", file) != file:
                return f"the script takes {package} from {file}"
        return None

    def native_objection(self) -> str | None:
        names = [name for name in self._changes if name.startswith(_READ_BY_NATIVE_CODE)]
        return self.objection(Reading("torch", name, os.environ.get(name)) for name in names)

    def _sought_by(self, module: str) -> list[tuple[str, str | None]]:
        """A package that goes through all variables is taken to seek those with its name, as tqdm does."""
        prefix = module.partition(".")[0].upper() + "_"
        return [
            (name, os.environ.get(name))
            for name in self._changes
            if name.startswith(prefix) and prefix != "TORCH_"
        ]

    def _value_at(self, variable: str, module: str) -> list[str | None]:
        """Empty if it had not been changed when the module was imported, or by now if that is yet to come."""
        then = self._positions.get(module, sys.maxsize)
        return [value for position, value in self._changes.get(variable, []) if position < then][-1:]


def preload(modules: Iterable[str]) -> list[Reading]:
    with _watching_variables() as readings:
        for name in modules:
            # Some names are only aliases, which their package makes.
            if "." not in name or _exists(name):
                importlib.import_module(name)
    return readings


def _exists(name: str) -> bool:
    try:
        return name in sys.modules or importlib.util.find_spec(name) is not None
    except (ImportError, AttributeError, ValueError):
        return False


@contextlib.contextmanager
def _watching_variables() -> Iterator[list[Reading]]:
    readings: list[Reading] = []
    kind: Any = type(os.environ)
    getitem, iterate = kind.__getitem__, kind.__iter__

    def note(name: str, value: bytes | None) -> None:
        frame: Any = sys._getframe(1)
        while frame.f_back is not None and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        text = None if value is None else os.fsdecode(value)
        readings.append(Reading(frame.f_globals.get("__name__", ""), name, text))

    def watched_getitem(environ: Any, name: Any) -> Any:
        if isinstance(name, (str, bytes)):
            note(os.fsdecode(name), environ._data.get(os.fsencode(name)))
        return getitem(environ, name)

    def watched_iterate(environ: Any) -> Any:
        note(_ALL, None)
        return iterate(environ)

    kind.__getitem__, kind.__iter__ = watched_getitem, watched_iterate
    try:
        yield readings
    finally:
        kind.__getitem__, kind.__iter__ = getitem, iterate


def open_files() -> int:
    return len(os.listdir("/proc/self/fd"))


def objection_to_forking() -> str | None:
    if _has_touched_gpu():
        return "an import initialises the GPU"
    # Libraries that are ready for a fork, as OpenBLAS is, stop their threads at one.
    if (child := os.fork()) == 0:
        os._exit(0)
    os.waitpid(child, 0)
    if threading.active_count() > 1 or len(os.listdir("/proc/self/task")) > 1:
        return "an import starts a thread"
    return None


def _has_touched_gpu() -> bool:
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/self/fd/{name}") in ("/dev/kfd", "/dev/nvidia-uvm"):
                return True
    try:
        driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuCtxGetCurrent(ctypes.byref(ctypes.c_void_p())) != _CUDA_ERROR_NOT_INITIALIZED)
