"""A launcher's line to the leader, on a thread of its own. It finds the leader, or becomes it.

Each message says what it `is`. Those from a launcher about an attempt carry its number.

  To the leader           From the leader
  knock, hello            history, lesson       on joining; the last two also whenever they change
                          saves                 the part of the history that changes often
  store                   open                  the first member opens the workers' store
  status, numbers         start, stragglers     twice a second while workers run
  dumps                   dump                  stacks and flight records, at a stall
  evidence                stop                  once the workers have gone
  look                    look                  what is around a straggler
  lesson                  report, say
  leaving, giving_up      dropped, end
  beat                    beat

The inbox also gets "linked", "unlinked", "leader_died" and "unreachable", from the link itself.
"""

from __future__ import annotations

import contextlib
import ipaddress
import queue
import socket
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from .._worker.wire import Message, Wire
from .background import AwakeClock
from .board import Board, BoardError
from .settings import Rules

BEAT_SECONDS = 0.5
# A node that is cut off stops its workers before the leader goes on without it.
_SHARE_OF_LOST_AFTER = 0.75
_RETRY_SECONDS = 0.2
_STALE_SECONDS = 2.0


class Link:
    """`lead` is given the board's token. It tries to take the lead, and returns whether it has."""

    def __init__(self, board: Board, rules: Rules, lead: Callable[[Any], bool], say: Callable[[str], None]):
        # No SimpleQueue, whose get() waits for ever if a signal comes as its time runs out.
        self.inbox: queue.Queue[Message] = queue.Queue()
        self.holds_on = False  # through silence, since nothing could be restarted
        self.is_member = False  # of the last attempt
        self.patience = rules.join_timeout
        self.may_connect = threading.Event()  # set once the agent has dealt with the last loss
        self.may_connect.set()
        self._board, self._rules, self._lead, self._say = board, rules, lead, say
        self._clock = AwakeClock()
        self._lock = threading.Lock()
        self._wire: Wire | None = None
        self._record: Message | None = None  # of the last leader that we had
        self._is_closed = False

    def start(self) -> None:
        threading.Thread(target=self._run, name="backstay-link", daemon=True).start()

    def send(self, message: Message) -> None:
        with self._lock:
            if self._wire is not None:
                self._wire.send(message)

    def close(self) -> None:
        self._is_closed = True
        with self._lock, contextlib.suppress(OSError):
            if self._wire is not None:
                self._wire.flush()
                self._wire.socket.shutdown(socket.SHUT_WR)

    def _run(self) -> None:
        try:
            self._stay_linked()
        except Exception:
            self.inbox.put({"is": "unreachable", "text": f"the link has failed:\n{traceback.format_exc()}"})

    def _stay_linked(self) -> None:
        while self.may_connect.wait() and (wire := self._find_leader()):
            self._converse(wire)
            with self._lock:
                self._wire = None
                wire.send({"is": "giving_up"})
                wire.close()
            self.may_connect.clear()
            record = self._record or {}
            self.inbox.put({"is": "unlinked", "store_host": record["hosts_store"] and record["host"]})

    def _find_leader(self) -> Wire | None:
        began = changed = self._clock()
        seen, trouble, has_told = None, "", False
        if self._record is not None and self._record["hosts_store"] and (wire := self._dial(self._record)):
            return wire
        while not self._is_closed and self._clock() - began < self.patience:
            try:
                record, token = self._board.read()
            except BoardError as error:
                changed, trouble = self._clock(), f"cannot reach the rendezvous at {self._board}: {error}"
            else:
                if record != seen:
                    seen, changed = record, self._clock()
                if record and "status" in record and self._record:
                    self.inbox.put({"is": "end", "status": record["status"], "text": "the job has ended"})
                    return None
                if record and "status" not in record and (wire := self._dial(record)):
                    return wire
                trouble = (
                    f"no leader answers; the rendezvous at {self._board} names {record and record['host']}"
                )
                with contextlib.suppress(BoardError):
                    if self._may_lead(record, self._clock() - changed) and self._lead(token):
                        continue
            if not has_told and self._clock() - began > self._rules.lost_after:
                has_told = True
                self._say(f"{trouble}; still trying")
            time.sleep(_RETRY_SECONDS)
        self.inbox.put({"is": "unreachable", "text": trouble})
        return None

    def _may_lead(self, record: Message | None, unchanged_for: float) -> bool:
        if record is None or "status" in record:
            # A launcher that hosts the store has the first go.
            return self._board.is_here or not self._board.is_tcp_store or unchanged_for > _STALE_SECONDS
        # A member knows that the last attempt is dead, since it has stopped its part of it.
        wait = _STALE_SECONDS + (0 if self.is_member else self._rules.lost_after)
        return not record["hosts_store"] and unchanged_for > wait

    def _dial(self, record: Message) -> Wire | None:
        host = self._board.host if record["hosts_store"] else record["address"]
        try:
            link = socket.create_connection((host, record["port"]), 1)
        except OSError as error:
            if isinstance(error, ConnectionRefusedError) and record is self._record:
                self.inbox.put({"is": "leader_died", "host": record["host"]})
            return None
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        own = link.getsockname()[0]
        wire = Wire(link)
        wire.send({"is": "knock", "key": record["key"]})
        if not (wire.wait(_STALE_SECONDS) and wire.receive()):
            wire.close()  # it is frozen, or the port is another's by now
            return None
        with self._lock:
            self._wire, self._record = wire, record
        self._board.disconnect()
        # The address by which we reach the leader is one by which others reach us.
        self.inbox.put({"is": "linked", "address": host if ipaddress.ip_address(own).is_loopback else own})
        return wire

    def _converse(self, wire: Wire) -> None:
        heard = sent = self._clock()
        limit = self._rules.lost_after * _SHARE_OF_LOST_AFTER
        while wire.is_open and (self._clock() - heard < limit or self.holds_on):
            wire.wait(0.1)
            with self._lock:
                messages = wire.receive()
                wire.flush()
            for message in messages:
                heard = self._clock()
                if message["is"] != "beat":
                    self.inbox.put(message)
            if self._clock() - sent > BEAT_SECONDS:
                sent = self._clock()
                self.send({"is": "beat"})
