"""The C++ engine, through the C interface of src/binding/engine.cpp. No call into it holds the GIL."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import threading
import weakref
from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ._errors import CheckpointError, Unsound

_POINTER, _NUMBER, _TEXT = ctypes.c_void_p, ctypes.c_uint64, ctypes.c_char_p
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "session_new": (_TEXT, _TEXT),
    "session_free": (None, _POINTER),
    "session_ask": (_TEXT, _POINTER, _TEXT),
    "session_read": (_TEXT, _POINTER, _POINTER, _NUMBER),
    "session_watch": (_TEXT, _POINTER, _NUMBER),
    "session_abandon": (None, _POINTER),
    "fail_at_exit": (None,),
    "staging_new": (_TEXT,),
    "staging_free": (None, _POINTER),
    "staging_begin": (None, _POINTER),
    "staging_reserve": (_TEXT, _POINTER, _NUMBER),
    "staging_add": (_TEXT, _POINTER, _POINTER, _NUMBER, _NUMBER),
    "staging_finish": (_TEXT, _POINTER, _NUMBER, _NUMBER, _NUMBER, _NUMBER, _TEXT),
    "fingerprints": (_TEXT, _POINTER, _NUMBER, _NUMBER, _POINTER),
}

Piece = tuple[int, int, int]  # the source's address, or 0 if it is in place; its offset in the part; its size
Fetch = tuple[
    int, int, int, int, bool
]  # rank, offset, size, the target's address, whether others read it too


def built_file(name: str) -> Path:
    """It lies in the installed package, or in the build folder if this is the source."""
    package = Path(__file__).resolve().parent
    is_source = (package.parent / "pyproject.toml").is_file()
    path = (
        Path(os.environ.get("BACKSTAY_ENGINE") or (package.parents[1] / "build" if is_source else package))
        / name
    )
    if not path.is_file():
        remedy = (
            "run `make build`" if is_source else "install the package again, from its wheel or its source"
        )
        raise CheckpointError(f"{path} is missing; {remedy}")
    return path


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(built_file("libbackstay-engine.so")))
    except OSError as error:
        raise CheckpointError(f"cannot load the checkpoint engine: {error}") from error
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"backstay_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _parse(reply: bytes) -> dict[str, Any]:
    parsed: dict[str, Any] = json.loads(reply)
    if "error" in parsed:
        raise (Unsound if parsed["damage"] else CheckpointError)(parsed["error"])
    return parsed


def _table(rows: Iterable[Sequence[int]]) -> Any:
    numbers = array("Q", chain.from_iterable(rows))
    return (_NUMBER * len(numbers)).from_buffer(numbers)


def _copying_threads() -> int:
    # A few threads fill the memory bus, and the node's other ranks want theirs.
    cores = len(os.sched_getaffinity(0))
    neighbours = os.environ.get("LOCAL_WORLD_SIZE", "")
    share = cores // max(int(neighbours), 1) if neighbours.isdigit() else cores
    return max(min(cores, 2), min(share, 8))


def fingerprints(pieces: Sequence[Piece]) -> list[int]:
    prints = (_NUMBER * len(pieces))()
    _parse(_library().backstay_fingerprints(_table(pieces), len(pieces), _copying_threads(), prints))
    return list(prints)


def fail_at_exit() -> None:
    _library().backstay_fail_at_exit()


class Session:
    """Calls on a folder of checkpoints. One that the file system does not answer in time is given up."""

    def __init__(self, root: str, timeout: float) -> None:
        self._timeout_us = int(timeout * 1e6)
        self._handle = _parse(_library().backstay_session_new(os.fsencode(root)))["address"]
        self._stuck: threading.Event | None = None  # set once a call that was given up has returned

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        if self._stuck is None:
            self.ask("close")
            _library().backstay_session_free(self._handle)
        else:
            threading.Thread(target=self._free_after, args=[self._stuck], daemon=True).start()

    def _free_after(self, stuck: threading.Event) -> None:
        """Until then its lease is kept fresh."""
        stuck.wait()
        _library().backstay_session_free(self._handle)

    def ask(self, verb: str, **details: Any) -> dict[str, Any]:
        request = json.dumps({"do": verb, **details}).encode()
        return _parse(self._watched(lambda: _library().backstay_session_ask(self._handle, request)))

    def read(self, fetches: Sequence[Fetch]) -> None:
        table, count = _table(fetches), len(fetches)
        _parse(self._watched(lambda: _library().backstay_session_read(self._handle, table, count)))

    def _watched(self, call: Callable[[], bytes]) -> bytes:
        if self._stuck:
            raise CheckpointError("the file system has stopped answering")
        replies: list[bytes] = []
        returned = threading.Event()

        def run() -> None:
            replies.append(call())
            returned.set()

        thread = threading.Thread(target=run, name="backstay-disk", daemon=True)
        try:
            thread.start()
        except RuntimeError:  # the interpreter is shutting down
            return call()
        try:
            while not returned.wait(0.1):
                _parse(_library().backstay_session_watch(self._handle, self._timeout_us))
        except BaseException:
            self._stuck = returned
            _library().backstay_session_abandon(self._handle)
            raise
        return replies[0]


class Staging:
    """The shared memory in which a rank's part is put together."""

    def __init__(self) -> None:
        self._handle = _parse(_library().backstay_staging_new())["address"]
        # Not at exit, when a last save may still be using it.
        weakref.finalize(self, _library().backstay_staging_free, self._handle).atexit = False

    def begin(self) -> None:
        _library().backstay_staging_begin(self._handle)

    def reserve(self, size: int) -> int:
        """Returns the memory's address, which may have changed."""
        return int(_parse(_library().backstay_staging_reserve(self._handle, size))["address"])

    def add(self, pieces: Sequence[Piece]) -> None:
        _parse(_library().backstay_staging_add(self._handle, _table(pieces), len(pieces), _copying_threads()))

    def finish(self, generation: int, step: int, rank: int, ranks: int, index: bytes) -> tuple[int, int]:
        """Returns the part's size and the memory's descriptor."""
        reply = _parse(_library().backstay_staging_finish(self._handle, generation, step, rank, ranks, index))
        return reply["size"], reply["descriptor"]
