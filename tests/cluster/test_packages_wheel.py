"""The wheel, and pip's own build from a git URL, each in a fresh environment that is never activated."""

import os
import shutil

import pytest
from packages import (
    FLEET,
    WORK,
    artefact,
    assert_right_answer,
    elf_files,
    glibc_of_rhel_8,
    main_job,
    needed_libraries,
    newest_version,
    run,
)
from sandbox import REPOSITORY, SYSTEM_PATH

PYTHON = REPOSITORY / ".venv/bin/python"
SITE = "import sysconfig; print(sysconfig.get_path('purelib'))"
# What RHEL 8 has, which is what manylinux_2_28 allows.
NEWEST = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}
OF_THE_HOST = ("ld-linux", "libc.", "libdl.", "libgcc_s.", "libm.", "libpthread.", "librt.", "libstdc++.")
TRAINER = """
import sys, torch, backstay
with backstay.Checkpointer("ckpt") as saver:
    saver.save(7, {"weights": torch.arange(1000.0)})
state = {"weights": torch.zeros(1000)}
with backstay.Checkpointer("ckpt") as loader:
    assert loader.load(state) == 7
assert torch.equal(state["weights"], torch.arange(1000.0))
print("restored by", sys.prefix, "with", backstay.__file__)
"""


def site_of(python):
    return run(python, "-c", SITE).stdout.strip()


def install(folder, *source):
    run(PYTHON, "-m", "venv", folder / "my env")
    python = folder / "my env/bin/python"
    env = {"CXX": "c++", **os.environ}
    run(python, "-m", "pip", "install", "--quiet", *source, cwd=folder, env=env, timeout=3600)
    with open(f"{site_of(python)}/borrowed.pth", "w") as borrowed:
        print(site_of(PYTHON), file=borrowed)
    return folder / "my env"


@pytest.fixture(scope="module", params=["wheel", "git"])
def environment(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        yield install(folder, "--no-index", artefact("backstay-*.whl"))
    else:
        # With make's names for the folder and the compiler, ccache has every object already.
        yield install(folder, "--config-settings", "build-dir=build", f"git+file://{REPOSITORY}")
    shutil.rmtree(folder)


def backstay(environment, *words):
    return run(environment / "bin/backstay", *words, cwd=environment.parent, env={"PATH": SYSTEM_PATH})


def test_the_main_job(environment):
    shutil.copytree(FLEET, environment.parent / "fleet")
    assert_right_answer(backstay(environment, *main_job("fleet")))


def test_run_finds_that_python_and_a_checkpoint_comes_back(environment):
    (environment.parent / "train.py").write_text(TRAINER)
    done = backstay(environment, "run", "--standalone", "train.py")
    assert f"restored by {environment} with {environment}/" in done.stdout
    backstay(environment, "checkpoint", "verify", "ckpt")


@pytest.fixture(scope="module")
def old_system(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    system = glibc_of_rhel_8(folder / "root")
    run(
        PYTHON,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--target",
        system.path / "site",
        artefact("backstay-*.whl"),
    )
    yield system
    shutil.rmtree(folder)


def test_what_the_hosts_loader_loads_keeps_to_manylinux_2_28(old_system):
    package = old_system.path / "site/backstay"
    files = [path for path in elf_files(package) if package / "lib" not in path.parents]
    assert {"libbackstay-engine.so", "backstay-keeper", "backstay"} <= {path.name for path in files}
    for path in files:
        for family, newest in NEWEST.items():
            assert newest_version(path, family) <= newest, (path, family)
        for name in needed_libraries(path):
            assert name.startswith((*OF_THE_HOST, "libibverbs.")) or (path.parent / name).exists(), path


def test_the_engine_loads_and_the_program_runs_on_glibc_2_28(old_system):
    for name in ("libstdc++.so.6", "libgcc_s.so.1"):
        shutil.copy(WORK / "glibc-2.28/lib" / name, old_system.path / "usr/lib64")
    bind = "LD_BIND_NOW=1 LD_PRELOAD=/site/backstay/libbackstay-engine.so LD_DEBUG=libs /lib64/libc.so.6 2>&1"
    assert "calling init: /site/backstay/libbackstay-engine.so" in old_system.sh(bind)
    assert_right_answer(old_system.run("/site/backstay/bin/backstay", *main_job("/fleet")))
