"""The place where launchers find their leader: one record, in any of TorchElastic's rendezvous backends."""

from __future__ import annotations

import contextlib
import json
import socket
import threading
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from torch.distributed import TCPStore
from torch.distributed.elastic.rendezvous import RendezvousParameters, c10d_rendezvous_backend
from torch.distributed.elastic.rendezvous.utils import _matches_machine_hostname, parse_rendezvous_endpoint

from .._worker.wire import Message
from .options import UsageError

_DEFAULT_PORTS = {"static": 29500, "c10d": 29400, "etcd": 2379, "etcd-v2": 2379}
_CALL_SECONDS = 3


class BoardError(Exception):
    pass


def new_store(port: int = 0) -> Any:
    return TCPStore("localhost", port, is_master=True, wait_for_workers=False)


class Board:
    """Thread-safe. Calls may take seconds, unless the store `is_here`, in this process."""

    def __init__(self, config: Any) -> None:
        self.kind: str = config.rdzv_backend
        if self.kind not in _DEFAULT_PORTS:
            raise UsageError(f'--rdzv-backend "{self.kind}" is none of {", ".join(_DEFAULT_PORTS)}')
        # Under a key of its own, since torchrun could not read it.
        self.parameters = RendezvousParameters(
            self.kind,
            config.rdzv_endpoint,
            f"backstay-1-{config.run_id}",
            config.min_nodes,
            config.max_nodes,
            **{"read_timeout": _CALL_SECONDS, **config.rdzv_configs},
        )
        self.is_tcp_store = not self.kind.startswith("etcd") and self.parameters.get("store_type") != "file"
        self.host, self.port = "", 0
        if self.parameters.get("store_type") != "file":
            self.host, self.port = parse_rendezvous_endpoint(config.rdzv_endpoint, _DEFAULT_PORTS[self.kind])
        if self.kind.startswith("etcd"):
            _require_etcd_client()
        self._lock = threading.RLock()
        self._backend: Any = None
        self._store = self._host_store() if self.is_tcp_store else None
        self.is_here = self._store is not None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}" if self.host else str(self.parameters.endpoint)

    def read(self) -> tuple[Message | None, Any]:
        """The record, and the token that lets one replace it."""
        with self._using() as backend:
            found = backend.get_state()
            return (json.loads(found[0]), found[1]) if found else (None, None)

    def write(self, record: Message, token: Any) -> bool:
        """False if another has written since the token was read."""
        with self._using() as backend:
            found = backend.set_state(json.dumps(record).encode(), token)
            return bool(found and found[2])

    def renew_store(self) -> None:
        """With `static`, the workers' store has our port. So this empties it of all but the record."""
        with self._lock:
            record, _ = self.read()
            self._backend = self._store = None
            try:
                self._store = new_store(self.port)
            except RuntimeError as error:
                raise BoardError(str(error)) from error
            self.write(record or {}, None)

    def disconnect(self) -> None:
        with self._lock:
            self._backend = None

    def _host_store(self) -> Any:
        is_host = self.parameters.get_as_bool("is_host")
        if self.kind == "static":
            is_host = self.parameters.get_as_int("rank") == 0
        if is_host is False or not (is_host or _matches_machine_hostname(self.host)):
            return None
        try:
            store = new_store(self.port)
        except RuntimeError as error:
            if is_host:
                raise UsageError(f"cannot listen on port {self.port}: {_first_line(error)}") from error
            return None  # another launcher on this machine was first
        self.port = store.port
        return store

    @contextlib.contextmanager
    def _using(self) -> Iterator[Any]:
        with self._lock:
            try:
                self._backend = self._backend or self._connect()
                yield self._backend
            except Exception as error:  # each backend has its own kinds
                self._backend = None
                raise BoardError(_first_line(error.__cause__ or error)) from error

    def _connect(self) -> Any:
        if self.kind.startswith("etcd"):
            from torch.distributed.elastic.rendezvous import etcd_rendezvous_backend

            return etcd_rendezvous_backend.create_backend(self.parameters)[0]
        if not self.is_tcp_store:
            return c10d_rendezvous_backend.create_backend(self.parameters)[0]
        store = self._store
        if store is None:
            # TCPStore would try again for long, and fill the log.
            socket.create_connection((self.host, self.port), _CALL_SECONDS).close()
            store = TCPStore(self.host, self.port, timeout=timedelta(seconds=_CALL_SECONDS))
        return c10d_rendezvous_backend.C10dRendezvousBackend(store, self.parameters.run_id)


def _first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0] or type(error).__name__


def _require_etcd_client() -> None:
    try:
        __import__("etcd")
    except ImportError as error:
        raise UsageError("a rendezvous in etcd needs its client here: pip install python-etcd") from error
