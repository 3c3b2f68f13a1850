"""Tells the story as it goes, and keeps its timeline."""

import textwrap
import time
from contextlib import contextmanager
from datetime import UTC, datetime

WIDTH = 122


class Narrator:
    def __init__(self):
        self.began = time.time()
        self.steps = []
        self.moments = []

    def clock(self, at=None):
        minutes, seconds = divmod((at or time.time()) - self.began, 60)
        return f"{minutes:2.0f}:{int(seconds * 10) / 10:04.1f}"

    @contextmanager
    def step(self, title):
        """One that raises stays the last, and has not passed."""
        record = {"title": title, "start_s": round(time.time() - self.began, 1), "passed": False}
        self.steps.append(record)
        print(f"\n{self.clock()}  {len(self.steps)}. {title}", flush=True)
        yield
        record["passed"] = True

    def say(self, text):
        for line in textwrap.wrap(text, WIDTH - 9, break_on_hyphens=False):
            print(f"{'':9}{line}", flush=True)

    def show(self, command, output=""):
        for line in [f"$ {command}", *(f"  {line}" for line in output.rstrip().splitlines())]:
            whole = f"{'':9}{line}".rstrip()
            print(whole if len(whole) <= WIDTH else f"{whole[: WIDTH - 3]}...", flush=True)

    def saw(self, text, at=None):
        """Something that was observed: now, or at the Unix time that its own record gives."""
        self.moments.append((at or time.time(), text))
        self.say(f"ok: {text}")

    def print_timeline(self):
        print("\nTimeline")
        for at, text in sorted(self.moments):
            lead = f"{self.clock(at)}  "
            print(textwrap.fill(text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead)))

    def as_json(self):
        return {
            "started": datetime.fromtimestamp(self.began, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "took_s": round(time.time() - self.began, 1),
            "steps": self.steps,
            "timeline": [
                {"at_s": round(at - self.began, 1), "text": text} for at, text in sorted(self.moments)
            ],
        }
