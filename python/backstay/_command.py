"""The `backstay` that pip puts on PATH. It becomes the program that the wheel holds."""

import os
import shutil
import signal
import sys
from pathlib import Path


def main() -> None:
    # `run` and `probe` take the first Python on PATH. This one has the package, activated or not.
    own = os.path.dirname(sys.executable)
    first = shutil.which("python") or shutil.which("python3")
    if first is None or os.path.dirname(first) != own:
        os.environ["PATH"] = os.pathsep.join([own, os.environ.get("PATH") or os.defpath])
    # Python ignores these, which would outlast the exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = Path(__file__).parent / "bin" / "backstay"
    os.execv(program, [str(program), *sys.argv[1:]])
