"""The launcher's page of metrics. tests/cluster/test_run_alerts.py gives it to promtool."""

import contextlib
import http.client
import socket
import time

import pytest
from backstay._run import page_server
from backstay._run.metrics import Metrics, RankSample

STARTING = RankSample(4, "", 0, 0, None, None, None, None, None, False)


@pytest.fixture
def metrics():
    with contextlib.closing(Metrics("127.0.0.1:0", 'a "b"\\\n', "n1")) as served:
        yield served


def get(port, path="/metrics", host="127.0.0.1"):
    with contextlib.closing(http.client.HTTPConnection(host, port, timeout=10)) as link:
        link.request("GET", path)
        response = link.getresponse()
        return response.status, response.read().decode()


def values(metrics, labels):
    labels = r'{job="a \"b\"\\\n",host="n1"' + labels + "} "
    pairs = [line.split(labels) for line in get(metrics.port)[1].splitlines() if labels in line]
    return {name.removeprefix("backstay_run_"): float(value) for name, value in pairs}


def test_each_rank_has_its_series_and_what_is_not_known_is_absent(metrics):
    metrics.update([RankSample(3, "1", 10, 320, 0.5, 0.3, 0.05, 0.15, time.time() - 600, True), STARTING], 2)
    assert values(metrics, "") == {"restarts_total": 2}
    assert values(metrics, ',rank="4",gpu=""') == {"steps_total": 0, "straggler": 0}
    assert values(metrics, ',rank="3",gpu="1"') == {
        "steps_total": 10,
        "samples_total": 320,
        "steps_per_second": 2,
        "samples_per_second": 64,
        "step_seconds": 0.5,
        "compute_seconds": 0.3,
        "data_seconds": 0.05,
        "collective_seconds": 0.15,
        "checkpoint_age_seconds": pytest.approx(600, abs=30),
        "straggler": 1,
    }


def test_a_rank_that_has_gone_has_no_series(metrics):
    metrics.update([STARTING], 0)
    metrics.update([], 1)
    assert "rank=" not in get(metrics.port)[1]


def test_there_is_one_page(metrics):
    assert (get(metrics.port, "/metrics?x=1")[0], get(metrics.port, "/")[0]) == (200, 404)


def test_slow_clients_hold_up_nobody(metrics):
    with contextlib.ExitStack() as stack:
        slow = [
            stack.enter_context(socket.create_connection(("127.0.0.1", metrics.port), 10)) for _ in range(70)
        ]
        slow[-1].sendall(b"GET /met")
        assert get(metrics.port)[0] == 200
        assert slow[0].recv(1) == b""
        slow[-1].sendall(b"rics HTTP/1.0\r\n\r\n")
        assert slow[-1].recv(12) == b"HTTP/1.1 200"


def test_a_silent_client_is_dropped(metrics, monkeypatch):
    monkeypatch.setattr(page_server, "_PATIENCE_S", 0)
    with socket.create_connection(("127.0.0.1", metrics.port), 10) as silent:
        assert silent.recv(1) == b""


def test_a_port_is_refused_while_it_is_taken_and_free_once_closed(metrics):
    address = f"127.0.0.1:{metrics.port}"
    get(metrics.port)
    with pytest.raises(OSError, match=f"cannot listen at {address}: Address already in use"):
        Metrics(address, "", "")
    metrics.close()
    Metrics(address, "", "").close()


@pytest.mark.parametrize(("address", "host"), [("0", "127.0.0.2"), (":0", "127.0.0.2"), ("[::1]:0", "::1")])
def test_addresses(address, host):
    if host == "::1" and not socket.has_dualstack_ipv6():
        pytest.skip("this machine has no IPv6")
    with contextlib.closing(Metrics(address, "", "")) as served:
        assert get(served.port, host=host)[0] == 200


@pytest.mark.parametrize("address", ["", "n1", "70000", "::1:80", "n1:http", "-1"])
def test_a_wrong_address_is_explained(address):
    with pytest.raises(ValueError, match="expected PORT, HOST:PORT"):
        Metrics(address, "", "")
