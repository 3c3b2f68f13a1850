"""collect against a local HTTPS server that pages, fails and stalls. It answers as n1-bmc and n2-bmc, and its
certificate names only n1-bmc."""

import json
import os
from pathlib import Path

import pytest
from sandbox import wait_for
from stand_ins import files_in, reached

PASSWORD = "c0rrect-h0rse"
ENTRIES = [
    {
        "Id": str(i),
        "EntryType": "SEL",
        "Created": f"2026-03-03T10:00:{i:02}Z",
        "Message": f"Routine entry {i}",
    }
    for i in range(30)
]


class Bmc:
    def __init__(self, sandbox, out):
        self.sandbox, self.out, self.folder = sandbox, out, sandbox.root / "bmc"

    def command(self, *words, address="https://{host}-bmc", host="n1", ca=True, **behaviour):
        self.sandbox.write(
            "bmc/bmc.json", json.dumps({"password": PASSWORD, "logs": {"Sel": ENTRIES}, **behaviour})
        )
        self.sandbox.write("bmc/requests.jsonl", "")
        secret = self.sandbox.write("bmc/credentials", f"reader:{PASSWORD}\n", 0o600)
        trust = ["--bmc-ca", self.folder / "cert.pem"] if ca else []
        command = ["backstay", "collect", "--hosts", host, "--no-ssh", "--bmc", address, "--out", self.out]
        return [*command, "--bmc-credentials", secret, *trust, *words]

    def collect(self, *words, **options):
        return self.sandbox.json(*self.command(*words, **options), check=False)

    def saved(self, name="Sel"):
        return json.loads((self.out / f"n1/redfish-1-{name}.json").read_text())["Members"]

    def requests(self):
        return [json.loads(line) for line in (self.folder / "requests.jsonl").read_text().splitlines()]

    def changes(self):
        return [request["method"] for request in self.requests() if request["method"] != "GET"]


@pytest.fixture(scope="module", autouse=True)
def server(sandbox):
    folder = sandbox.folder("bmc")
    certificate = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    sandbox.sh(f"openssl req {certificate} -subj /CN=n1-bmc -addext subjectAltName=DNS:n1-bmc", cwd=folder)
    sandbox.start("redfish", "python3", Path(__file__).with_name("redfish_server.py"), folder)
    sandbox.wait_for_port(443, count=2)


@pytest.fixture
def bmc(sandbox, tmp_path):
    return Bmc(sandbox, tmp_path / "bundle")


def test_paged_captures_of_real_servers_mean_what_they_did_whole(sandbox, bmc):
    if "BACKSTAY_CORPUS" not in os.environ:
        pytest.skip("BACKSTAY_CORPUS is not set; see docs/development.md")
    captures = sorted(Path(os.environ["BACKSTAY_CORPUS"]).resolve().glob("logs/redfish-logs/*.json"))
    meanings = lambda path: sorted(  # noqa: E731
        str([row["time"], row["glyph"]])
        for row in map(json.loads, sandbox.run("backstay", "glyphs", path, "--json").stdout.splitlines())
    )
    assert captures
    for capture in captures:
        bmc.out = bmc.out.with_name(capture.stem)
        bmc.collect(logs={"Sel": json.loads(capture.read_text())["Members"]})
        assert meanings(bmc.out / "n1/redfish-1-Sel.json") == meanings(capture), capture.name


@pytest.mark.parametrize(
    "behaviour",
    [
        {},
        {"next_key": "@odata.nextLink"},
        {"next_key": None},
        {"only_links": True},
        {"faults": {"skip=7": [500, "drop", "truncate"], "skip=14": ["stall"]}},
        {
            "faults": {
                "/Systems/1/LogServices/Sel/Entries": [
                    "https://n1-bmc/redfish/v1/Systems/1/LogServices/Sel/Entries/"
                ]
            }
        },
    ],
)
def test_a_whole_log_comes_in_one_session_that_is_closed(bmc, behaviour):
    assert bmc.collect("--timeout", "20s", **behaviour)["warnings"] == []
    assert [entry["Message"] for entry in bmc.saved()] == [entry["Message"] for entry in ENTRIES]
    assert bmc.changes() == ["POST", "DELETE"]


def test_retry_after_is_obeyed(bmc):
    bmc.collect(faults={"skip=7": ["busy"]})
    first, second = [request["time"] for request in bmc.requests() if "skip=7" in request["path"]]
    assert second - first >= 2 and bmc.saved() == ENTRIES


def test_an_expired_session_is_opened_again(bmc):
    bmc.collect(faults={"skip=14": [401]})
    assert bmc.saved() == ENTRIES and bmc.changes() == ["POST", "DELETE", "POST", "DELETE"]


def test_without_sessions_it_uses_basic_authentication(bmc):
    bmc.collect(basic_only=True)
    assert bmc.saved() == ENTRIES


def test_a_wrong_password_is_not_tried_again_and_again(bmc):
    assert reached(bmc.collect(password="another"), "redfish") == {"n1": "refused"}
    assert len(bmc.requests()) <= 3


@pytest.mark.parametrize("fault", ["stall", 500])
def test_the_pages_before_a_lasting_fault_are_kept(bmc, fault):
    collection = bmc.collect("--timeout", "8s", faults={"skip=14": [fault] * 20})
    assert bmc.saved() == ENTRIES[:14] and "was cut off" in " ".join(collection["warnings"])
    assert bmc.changes() == ["POST", "DELETE"]


def test_an_interrupt_keeps_the_pages_and_closes_the_session(sandbox, bmc):
    pid = sandbox.root / "collect.pid"
    command = bmc.command(faults={"skip=14": ["stall"]})
    running = sandbox.start("interrupted", "sh", "-c", f'echo $$ >{pid}; exec "$@"', "sh", *command)
    wait_for(lambda: any("skip=14" in request["path"] for request in bmc.requests()), "the stall")
    sandbox.sh(f"kill -TERM {pid.read_text()}")
    assert running.wait(30) == 2 and bmc.saved() == ENTRIES[:14] and bmc.changes() == ["POST", "DELETE"]


def test_a_page_that_links_to_itself_ends(bmc):
    assert bmc.collect(next_link="/redfish/v1/Systems/1/LogServices/Sel/Entries")["warnings"]
    assert bmc.saved() == ENTRIES[:7]


@pytest.mark.parametrize(
    "behaviour",
    [
        {"next_link": "https://n2-bmc/redfish/v1/x"},
        {"next_link": "//n2-bmc/redfish/v1/x"},
        {"next_link": "https://n1-bmc@n2-bmc/redfish/v1/x"},
        {"faults": {"skip=7": ["https://n2-bmc/redfish/v1/x"]}},
    ],
)
def test_nothing_is_sent_to_another_origin(bmc, behaviour):
    assert "another server" in bmc.collect("--bmc-insecure", **behaviour)["warnings"][0]
    assert {request["host"] for request in bmc.requests()} == {"n1-bmc"}


@pytest.mark.parametrize("options", [{"ca": False}, {"host": "n2"}])
def test_an_unknown_authority_or_another_name_gets_no_request(bmc, options):
    assert "--bmc-ca" in bmc.collect(**options)["warnings"][0]
    assert bmc.requests() == []


def test_a_bmc_that_is_down_is_no_fault_of_its_host(sandbox, bmc):
    assert reached(bmc.collect(host="n3"), "redfish") == {"n3": "unreachable"}
    assert sandbox.json("backstay", "diagnose", bmc.out)["incidents"] == []


def test_its_clock_and_firmware_are_noted_and_a_quoted_password_is_not(sandbox, bmc):
    crash = {**ENTRIES[0], "Message": "CPU 1 has an internal error (IERR)."}
    bmc.collect(ahead_s=3600, logs={"Sel": [crash, {**ENTRIES[1], "Message": f"Login with {PASSWORD}"}]})
    note = (bmc.out / "n1/collection.txt").read_text()
    assert "fact redfish.bios 2.4.1" in note and "fact firmware.CPLD 1.0.5" in note
    assert not any(PASSWORD in (bmc.out / name).read_text() for name in files_in(bmc.out))
    [adjustment] = sandbox.json("backstay", "diagnose", bmc.out)["clock_adjustments"]
    assert adjustment["added_s"] == pytest.approx(-3600, abs=3)
