"""Reports made by the real program, and a Chromium to open them in."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hostile import write_hostile_fleet
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("BACKSTAY", ROOT / "build/backstay")
DATA = ROOT / "tests/data"


def several_incidents(folder):
    cases = ["xid79-dmesg", "xid48-63-dmesg-t", "mce-cpu-panic"]
    return ["diagnose", *(DATA / "cases" / case / "logs" for case in cases)]


def chaos_run(folder):
    (folder / "allow").write_text("command\n")
    (folder / "dip.yaml").write_text((DATA / "chaos/dip.yaml").read_text().replace("400ms", "2s"))
    return ["chaos", "run", folder / "dip.yaml"]


# Each gives the command line, and may first write inputs into the folder.
REPORTS = {
    "storm": lambda _: ["demo", "--scenario", "wrong-clocks", "--nodes", "200"],
    "large": lambda _: ["demo", "--scenario", "storm-partial", "--nodes", "6000", "--lines", "10"],
    "quiet": lambda _: ["demo", "--scenario", "quiet", "--nodes", "40"],
    "no-inventory": lambda _: ["diagnose", DATA / "fleet-example/logs"],
    "one-host": lambda _: ["diagnose", DATA / "cases/xid48-63-dmesg-t/logs"],
    "job": lambda _: ["diagnose", DATA / "cases/cuda-oom-then-timeouts/logs"],
    "several": several_incidents,
    "hostile": write_hostile_fleet,
    "plan": lambda _: ["plan", "--gpus", "4096", "--interval", "4h"],
    "chaos": chaos_run,
    "chaos-history": lambda _: ["chaos", "history", DATA / "chaos/history-1.jsonl"],
}


@pytest.fixture(params=REPORTS)
def name(request):
    return request.param


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    made = {}

    def path_of(name):
        if name not in made:
            folder = tmp_path_factory.mktemp(name)
            command = [PROGRAM, *REPORTS[name](folder), "--html", folder / "report.html"]
            own = {"BACKSTAY_CHAOS_STATE": f"{folder}/state", "BACKSTAY_CHAOS_ALLOW": f"{folder}/allow"}
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | own)
            made[name] = folder / "report.html"
        return made[name]

    return path_of


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, report):
    """Opens a report, offline. The page gains `requests` and `complaints`: what it fetched and logged."""
    contexts = []

    def open_report(name, unfold=True, **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.requests, page.complaints = [], []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("console", lambda message: page.complaints.append(message.text))
        page.goto(report(name).as_uri())
        if unfold:
            page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        return page

    yield open_report
    for context in contexts:
        context.close()
