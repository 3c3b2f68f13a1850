"""`backstay run` puts this folder first on a worker's PYTHONPATH, so Python runs this before the script.

The script is then started by Python itself, as it is under torchrun. This file must parse in any Python 3.
"""

import os
import sys


def _load_worker_package(folder: str) -> None:
    """Under a name of its own: the script may have another backstay, or another Python with none."""
    import importlib.util

    spec = importlib.util.spec_from_file_location("_backstay_worker", os.path.join(folder, "__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


def _run_the_next_sitecustomize() -> None:
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)


def _start_monitor(folder: str, settings: str) -> None:
    try:
        _load_worker_package(folder)
        __import__("_backstay_worker.start").start.start(settings)
    except BaseException:
        if settings.startswith('{"template"'):  # Python would print the error, and run the script
            os._exit(1)
        raise


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != here]
    # What the script starts is no worker.
    rest = [folder for folder in os.environ.pop("PYTHONPATH", here).split(os.pathsep) if folder != here]
    if rest:
        os.environ["PYTHONPATH"] = os.pathsep.join(rest)
    settings = os.environ.pop("BACKSTAY_WORKER", None)
    try:
        _run_the_next_sitecustomize()
    finally:
        if settings and sys.hexversion >= 0x03090000:
            _start_monitor(os.path.dirname(here), settings)


_start()
