"""`make drill`: the whole loop on one machine. See docs/drill.md."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import traceback
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "cluster"))

from comparison import compare, print_goodput  # noqa: E402
from narrator import Narrator  # noqa: E402
from sandbox import REPOSITORY  # noqa: E402
from story import Story  # noqa: E402
from two_sites import TwoSites  # noqa: E402

KEPT = REPOSITORY / "build/drill"
SHOWN = ["controller/*.log", "log/chaos", "log/replicator", "jobs/*/*.out", "standby/ckpt/.backstay/*.log"]


def play(narrator):
    with TwoSites(KEPT / "backstay") as site:
        story = Story(site, narrator)
        for title, chapter in story.chapters().items():
            with narrator.step(title):
                chapter()
    with narrator.step("Stock torchrun meets the same fault"), TwoSites(KEPT / "torchrun") as site:
        theirs = compare(site, narrator, story)
    return {"steps": story.last_step, "backstay": story.accounts, "torchrun": theirs}


def explain_failure(narrator, error):
    (KEPT / "traceback.txt").write_text(traceback.format_exc())
    folder = KEPT / ("torchrun" if (KEPT / "torchrun").exists() else "backstay")
    for log in (log for pattern in SHOWN for log in sorted(folder.glob(pattern))):
        lines = re.findall(r"(?m)^(?!step ).+", log.read_text(errors="replace"))
        print(f"\n== The end of {log.relative_to(REPOSITORY)}", *lines[-15:], sep="\n", file=sys.stderr)
    step = f"step {len(narrator.steps)}, {narrator.steps[-1]['title']}" if narrator.steps else "its start"
    ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "tests/drill/" in frame.filename]
    print(f"\nThe drill FAILED at {step}:", file=sys.stderr)
    print(f"  {Path(ours[-1].filename).name}:{ours[-1].lineno}: {ours[-1].line}", file=sys.stderr)
    print(f"  {type(error).__name__}: {error}", file=sys.stderr)
    print("All logs are in build/drill.", file=sys.stderr)


def has_namespaces():
    words = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "true"]
    return os.geteuid() == 0 and subprocess.run(words, capture_output=True).returncode == 0


def main():
    if not has_namespaces():
        sys.exit(
            "The drill cannot make its private namespaces. It needs root, and in a container also the "
            "capabilities SYS_ADMIN and NET_ADMIN."
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    shutil.rmtree(KEPT, ignore_errors=True)
    KEPT.mkdir()
    narrator, goodput = Narrator(), None
    try:
        goodput = play(narrator)
    except KeyboardInterrupt:
        sys.exit("\nThe drill was interrupted. Its logs are in build/drill.")
    except Exception as error:
        explain_failure(narrator, error)
        sys.exit(1)
    finally:
        document = {"schema": "backstay.drill/1", "passed": goodput is not None, **narrator.as_json()}
        (KEPT / "timeline.json").write_text(json.dumps(document | {"goodput": goodput}, indent=2) + "\n")
    narrator.print_timeline()
    print_goodput(goodput)
    print(f"\nThe drill passed in {narrator.clock().strip()}. Its logs and timeline.json are in build/drill.")


main()
