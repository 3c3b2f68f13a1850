"""Serves one page of text over HTTP from one thread, which no client can hold up."""

from __future__ import annotations

import contextlib
import re
import selectors
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

_MOST_CLIENTS = 64  # past it, the one that has waited longest is dropped
_MOST_REQUEST_BYTES = 8192
_PATIENCE_S = 15.0


@dataclass
class _Client:
    deadline: float
    request: bytes = b""
    unsent: bytes = b""


class PageServer:
    def __init__(self, address: str, path: str, page: Callable[[], str]) -> None:
        self._path, self._page = path.encode(), page
        self._listener = _listen(address)
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        self._clients: dict[socket.socket, _Client] = {}  # oldest first
        self._selector = selectors.PollSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._is_closing = False
        self._thread = threading.Thread(target=self._serve, name="backstay-metrics", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closing = True
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes the thread
        self._thread.join(2)

    def _serve(self) -> None:
        with self._listener:
            while not self._is_closing:
                ready = {key.fileobj for key, _ in self._selector.select(1)}
                for link, client in list(self._clients.items()):
                    if time.monotonic() > client.deadline or (link in ready and not self._advance(link)):
                        self._drop(link)
                if self._listener in ready and not self._is_closing:
                    self._accept()
            for link in list(self._clients):
                self._drop(link)

    def _accept(self) -> None:
        try:
            link, _ = self._listener.accept()
        except OSError:
            time.sleep(0.05)  # with no descriptor left, the listener stays ready
            return
        if len(self._clients) >= _MOST_CLIENTS:
            self._drop(next(iter(self._clients)))
        link.setblocking(False)
        self._clients[link] = _Client(time.monotonic() + _PATIENCE_S)
        self._selector.register(link, selectors.EVENT_READ)

    def _advance(self, link: socket.socket) -> bool:
        """Returns whether there is more to do for it."""
        client = self._clients[link]
        try:
            if client.unsent:
                client.unsent = client.unsent[link.send(client.unsent, socket.MSG_NOSIGNAL) :]
                return bool(client.unsent)
            piece = link.recv(_MOST_REQUEST_BYTES)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        client.request += piece
        if re.search(rb"\n\r?\n", client.request):
            client.unsent = self._answer(client.request)
            self._selector.modify(link, selectors.EVENT_WRITE)
            return True
        return bool(piece) and len(client.request) < _MOST_REQUEST_BYTES

    def _answer(self, request: bytes) -> bytes:
        asked = re.match(rb"(GET|HEAD) ([^?\s]*)", request)
        if asked and asked[2] == self._path:
            status, body = "200 OK", self._page().encode(errors="replace")
        else:
            status, body = "404 Not Found", b"There is only GET %s\n" % self._path
        head = (
            f"HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
            f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
        )
        return head.encode() + (b"" if asked and asked[1] == b"HEAD" else body)

    def _drop(self, link: socket.socket) -> None:
        self._selector.unregister(link)
        del self._clients[link]
        link.close()


def _listen(address: str) -> socket.socket:
    found = re.fullmatch(r"(?:(?:\[([^\[\]]+)\]|([\w.-]*)):)?([0-9]{1,5})", address)
    if not found or int(found[3]) > 65535:
        raise ValueError(f'expected PORT, HOST:PORT or [IPV6]:PORT to listen at, found "{address}"')
    host, port = found[1] or found[2], int(found[3])
    try:
        if host:
            # A name such as localhost may have an IPv6 address too, though the machine has no IPv6.
            choices = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            family, _, _, _, place = min(choices, key=lambda choice: choice[0] != socket.AF_INET)
            return socket.create_server(place, family=family)
        if socket.has_dualstack_ipv6():
            return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
        return socket.create_server(("", port))
    except OSError as error:
        raise OSError(f"cannot listen at {address}: {error.strerror}") from None
