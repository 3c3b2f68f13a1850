"""collect against OpenIPMI's simulated BMC, through the real ipmitool."""

import pytest
from sandbox import wait_for
from stand_ins import files_in, reached

PASSWORD = "c0rrect-h0rse"
LAN = f"""\
name "bmc"
set_working_mc 0x20
startlan 1
  addr 127.0.1.1 623
  priv_limit admin
  allowed_auths_admin md5
  guid a123456789abcdefa123456789abcdef
endlan
user 2 true "reader" "{PASSWORD}" admin 10 md5
"""
MACHINE = """\
mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02 persist_sdr
sel_enable 0x20 1000 0x0a
mc_enable 0x20
"""
LOGIN = {"BACKSTAY_BMC_USER": "reader", "BACKSTAY_BMC_PASSWORD": PASSWORD}


@pytest.fixture(scope="module", autouse=True)
def bmc(sandbox):
    """Its clock is 100 days behind, and it has just logged an IERR."""
    files = ["-c", sandbox.write("lan.conf", LAN), "-f", sandbox.write("bmc.emu", MACHINE)]
    sandbox.start("ipmi_sim", "ipmi_sim", *files, "-s", sandbox.folder("state"), "-n")
    sandbox.wait_for_port(623)
    ipmitool = ["ipmitool", "-I", "lanplus", "-C", "3", "-H", "n1-bmc", "-U", "reader", "-P", PASSWORD]
    seconds = int(sandbox.sh("date +%s")) - 100 * 86400
    sandbox.run(*ipmitool, "raw", "0x0a", "0x49", *seconds.to_bytes(4, "little"))
    sandbox.run(*ipmitool, "sel", "add", sandbox.write("events", "0x04 0x07 0x01 0x6f 0x00 0xff 0xff\n"))


def test_the_event_log_is_fetched_and_its_clock_corrected(sandbox, tmp_path):
    collection = sandbox.json(
        "backstay", "collect", "--bmc", "ipmi://n1-bmc?cipher=3", "--out", tmp_path, env=LOGIN
    )
    assert reached(collection, "ipmi") == {"n1": "ok"}
    assert "fact bmc_firmware 9.08" in (tmp_path / "n1/collection.txt").read_text()
    assert not any(PASSWORD in (tmp_path / name).read_text() for name in files_in(tmp_path))
    diagnosis = sandbox.json("backstay", "diagnose", tmp_path)
    assert [(i["host"], i["category"]) for i in diagnosis["incidents"]] == [("n1", "cpu")]
    assert diagnosis["clock_adjustments"][0]["added_s"] == pytest.approx(100 * 86400, abs=10)


def test_a_wrong_password_is_told_from_a_bmc_that_is_down(sandbox, tmp_path):
    command = ["backstay", "collect", "--hosts", "n[1-2]", "--no-ssh", "--bmc", "ipmi://{host}-bmc?cipher=3"]
    env = {**LOGIN, "BACKSTAY_BMC_PASSWORD": "another"}
    collection = sandbox.json(*command, "--timeout", "15s", "--out", tmp_path, env=env, check=False)
    assert reached(collection, "ipmi") == {"n1": "refused", "n2": "unreachable"}


def test_no_process_has_the_password_in_its_arguments(sandbox, tmp_path):
    command = ["backstay", "collect", "--bmc", "ipmi://n2-bmc", "--timeout", "5s", "--out", tmp_path]
    running = sandbox.start("collect", *command, env=LOGIN)
    arguments = lambda: sandbox.sh(r"cat /proc/[0-9]*/cmdline | tr '\0' ' '")  # noqa: E731
    seen = wait_for(lambda: "lanplus" in (text := arguments()) and text, "ipmitool")
    # ipmitool overwrites the argument of -P, so the flag itself must be absent.
    assert PASSWORD not in seen and " -P " not in seen
    assert running.wait(30) == 2
