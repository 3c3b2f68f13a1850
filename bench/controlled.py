"""An enforcing controller over TLS, with a token for each node of a testbed."""

import contextlib
import http.client
import json
import re
import ssl
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import BenchError, run
from running import Running, seconds_until
from testbeds import Testbed, host_list


class Trust:
    def __init__(self, backstay: str, folder: Path, nodes: int) -> None:
        run([backstay, "controller", "init", "--trust", str(folder), "--agents", host_list(nodes)])
        self.folder = folder
        self.tls = ssl.create_default_context(cafile=folder / "ca.pem")

    def token_file(self, node: str) -> Path:
        return self.folder / f"agents/{node}.token"


class Controller(Running):
    def __init__(self, pid: int, address: str, trust: Trust) -> None:
        super().__init__(pid, address)
        self.trust = trust

    def get(self, path: str) -> str:
        return self._call("reader", "GET", path)

    def quarantine(self, nodes: list[str]) -> None:
        order = {"verb": "quarantine", "nodes": nodes, "reason": "bench"}
        self._call("operator", "POST", "/api/v1/orders", json.dumps(order))

    def _call(self, role: str, method: str, path: str, sent: str | None = None) -> str:
        token = (self.trust.folder / f"{role}.token").read_text().strip()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        connection = http.client.HTTPSConnection(self.address, context=self.trust.tls, timeout=30)
        with contextlib.closing(connection):
            connection.request(method, path, sent, headers)
            response = connection.getresponse()
            body = response.read()
        if response.status != 200:
            raise BenchError(f"{method} {path}: {response.status} {body[:300]!r}")
        return body.decode()

    def status(self) -> Any:
        return json.loads(self.get("/api/v1/status"))

    def await_healthy(self, count: int, limit: float) -> None:
        if seconds_until(lambda: self.status()["states"]["healthy"] >= count, limit, 0.5) > limit:
            raise BenchError(f"the controller does not find {count} healthy nodes: {self.status()}")


@contextlib.contextmanager
def started(command: list[str], log: Path, env: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file, env=env) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def controlling(backstay: str, bed: Testbed, trust: Trust, config: dict[str, object]) -> Iterator[Controller]:
    """No node is held for a first test: all are in service, as in a cluster that has run for a while."""
    log, config_file = bed.folder / "controller.log", bed.folder / "controller.yaml"
    config_file.write_text(json.dumps({"tests": {"bootstrap": False}, **config}))
    command = [
        backstay,
        "controller",
        "--state",
        str(bed.folder / "controller"),
        "--config",
        str(config_file),
    ]
    command += [
        "--scheduler",
        bed.scheduler,
        "--enforce",
        "--trust",
        str(trust.folder),
        "--listen",
        "127.0.0.1:0",
    ]

    def address() -> re.Match[str] | None:
        return re.search(r"listening on https://([\d.]+:\d+)\D", log.read_text())

    with started(command, log, bed.env) as process:
        seconds_until(lambda: process.poll() is not None or bool(address()), 30)
        if not (found := address()):
            raise BenchError(f"the controller did not start: {log.read_text()}")
        yield Controller(process.pid, found[1], trust)
