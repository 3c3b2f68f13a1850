"""What the tarballs hold, and the Arm one at work under QEMU."""

import re
import shutil

import pytest
from packages import (
    FLEET,
    artefact,
    assert_right_answer,
    dead_links,
    elf_files,
    main_job,
    needed_libraries,
    newest_version,
    run,
)

OLDEST_GLIBC_OF_THE_SHIM = {"x86_64": (2, 28), "aarch64": (2, 34)}


def unpacked(machine, folder):
    run("tar", "-xzf", artefact(f"backstay-*-linux-{machine}.tar.gz"), "--strip-components=1", "-C", folder)
    return folder


@pytest.fixture(scope="module", params=OLDEST_GLIBC_OF_THE_SHIM)
def bundle(request, tmp_path_factory):
    folder = unpacked(request.param, tmp_path_factory.mktemp(request.param, numbered=False))
    yield folder
    shutil.rmtree(folder)


def test_the_launchers_need_no_library_and_the_programs_only_the_bundles(bundle):
    for launcher in [bundle / "bin/backstay", *bundle.glob("libexec/backstay/backstay-*")]:
        assert needed_libraries(launcher) == set()
    files = elf_files(bundle / "lib")
    lacking = set().union(*map(needed_libraries, files)) - {path.name for path in files}
    assert [name for name in lacking if not name.startswith(("ld-linux-", "libcublasLt."))] == []


def test_nothing_needs_a_newer_glibc_than_the_bundles(bundle):
    assert b"release version 2.36" in (bundle / "lib/backstay/glibc/backstay-loader").read_bytes()
    assert max(newest_version(path, "GLIBC") for path in elf_files(bundle)) == (2, 36)


def test_the_shim_loads_on_the_glibc_that_the_manual_states(bundle):
    shim = bundle / "libexec/backstay/libbackstay-verbs.so"
    assert () < newest_version(shim, "GLIBC") <= OLDEST_GLIBC_OF_THE_SHIM[bundle.name]
    assert newest_version(shim, "GLIBCXX") == ()


def test_each_library_brings_its_licence_and_names_its_source(bundle):
    licences = bundle / "share/doc/backstay/licences"
    packages = [line.split(":")[0] for line in (licences / "SOURCES").read_text().splitlines()]
    assert {"libc6", "libcurl4", "libssl3", "libstdc++6"} <= set(packages)
    assert all((licences / package).stat().st_size > 0 for package in packages)
    assert (licences / "common-licenses/LGPL-2.1").is_file()
    assert (licences / "cuda").exists() == (bundle / "libexec/backstay/backstay-burn-cuda").exists()


def test_the_pages_have_no_dead_link(bundle):
    assert dead_links(bundle / "share/doc/backstay") == []


def test_the_main_job_on_arm(tmp_path):
    launcher = unpacked("aarch64", tmp_path) / "bin/backstay"
    shutil.copytree(FLEET, tmp_path / "fleet")
    # The kernel is not told to hand Arm programs to QEMU, so what the launcher asks it for is run from here.
    traced = run("qemu-aarch64", "-strace", launcher, *main_job("fleet"), cwd=tmp_path, check=False)
    asked = re.search(r"execve\(.*?\{(.*),NULL\}", traced.stderr)
    assert_right_answer(run("qemu-aarch64", *re.findall(r'"(.*?)"', asked[1]), cwd=tmp_path))
    shutil.rmtree(tmp_path)
