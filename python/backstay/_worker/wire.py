"""Messages on a stream socket: one JSON object a line. Only wait() blocks."""

from __future__ import annotations

import json
import select
import socket
from typing import Any

Message = dict[str, Any]

_MOST_BYTES = 64 << 20  # that may wait in either direction


class Wire:
    """For one thread at a time. Any fault of the socket or the peer closes it."""

    def __init__(self, link: socket.socket, longest: int = _MOST_BYTES) -> None:
        link.setblocking(False)
        self.socket = link
        self.longest = longest
        self.is_open = True
        self._in, self._out = bytearray(), bytearray()

    def fileno(self) -> int:
        return self.socket.fileno()

    @property
    def backlog(self) -> int:
        return len(self._out)

    def wait(self, seconds: float) -> bool:
        """Until there is something to receive, or room for the backlog."""
        ready = select.poll()
        ready.register(self.socket, select.POLLIN | (select.POLLOUT if self._out else 0))
        return bool(ready.poll(seconds * 1000))

    def send(self, message: Message) -> None:
        self.send_encoded(encoded(message))

    def send_encoded(self, data: bytes) -> None:
        if self.is_open:
            self._out += data
            self.flush()

    def flush(self) -> None:
        try:
            while self._out:
                del self._out[: self.socket.send(self._out, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            self.is_open &= len(self._out) < _MOST_BYTES
        except OSError:  # what the peer sent before it left is still to be read
            self._out.clear()

    def receive(self) -> list[Message]:
        messages: list[Message] = []
        try:
            while self.is_open:
                data = self.socket.recv(1 << 16)
                self._in += data
                if b"\n" in data:
                    *lines, self._in = self._in.split(b"\n")
                    messages += map(_parsed, lines)
                self.is_open = bool(data) and len(self._in) <= self.longest
        except BlockingIOError:
            pass
        except (OSError, ValueError, RecursionError):
            self.is_open = False
        return messages

    def close(self) -> None:
        self.is_open = False
        self.socket.close()


def encoded(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def _parsed(line: bytearray) -> Message:
    message = json.loads(line)
    if not isinstance(message, dict) or "is" not in message:
        raise ValueError("not a message")
    return message
