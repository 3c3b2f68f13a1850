"""The .deb, installed by apt in a clean Debian 12."""

import shutil

import pytest
from packages import artefact, assert_right_answer, dead_links, debian, elf_files, main_job, run
from sandbox import REPOSITORY

APT = ["apt-get", "-qq", "-y", "--no-install-recommends"]
UNITS = sorted(path.name for path in (REPOSITORY / "deploy/systemd").glob("*.service"))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    system = debian("bookworm", folder / "root")
    shutil.copy(artefact("backstay_*.deb"), system.path / "backstay.deb")
    system.run(*APT, "update", user=0, network=True)
    system.run(*APT, "install", "/backstay.deb", user=0, network=True)
    yield system
    shutil.rmtree(folder)


def test_its_depends_are_enough_for_the_main_job(root):
    assert_right_answer(root.run("backstay", *main_job("/fleet")))


def test_it_finds_its_helper_programs(root):
    assert root.sh("backstay check --level bootstrap --only active --duration 1s --json || true").count(
        '"healthy"'
    )


def test_it_depends_on_nothing_of_nvidias():
    needs = run("dpkg-deb", "--field", artefact("backstay_*.deb"), "Depends", "Recommends").stdout
    assert "libc6" in needs
    assert not any(word in needs for word in ("cuda", "cublas", "nvidia"))


def test_it_looks_for_libraries_in_no_folder_of_the_machine_that_built_it(root):
    for program in elf_files(root.path / "usr/libexec/backstay"):
        assert run("patchelf", "--print-rpath", program).stdout.strip() in ("", "/usr/local/cuda/lib64")


def test_its_deployment_files_name_the_program_where_it_is(root):
    assert root.sh("grep -rl /usr/local/bin/backstay /usr/share/doc/backstay/deploy || true") == ""


def test_it_has_a_manual_and_completions(root):
    for name in ("man/man1/backstay.1.gz", "man/man1/backstay-diagnose.1.gz", "doc/backstay/copyright"):
        assert (root.path / "usr/share" / name).stat().st_size > 0
    assert (
        "backstay"
        in root.run("bash", "-ec", ". /usr/share/bash-completion/completions/backstay; complete -p").stdout
    )
    assert root.sh("dpkg --verify backstay") == ""


def test_its_pages_have_no_dead_link(root):
    assert dead_links(root.path / "usr/share/doc/backstay") == []


def test_systemd_accepts_the_units_and_enables_none_even_at_a_first_boot(root):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not on PATH")
    root.write("lib/systemd/system/sysinit.target", "[Unit]\n")
    for unit in UNITS:
        done = run("systemd-analyze", "verify", f"--root={root.path}", unit.replace("@", "@run7"))
        assert "backstay" not in done.stderr
    run("systemctl", f"--root={root.path}", "preset-all")
    listed = run("systemctl", f"--root={root.path}", "list-unit-files", "--no-legend", "backstay*").stdout
    assert [line.split()[:2] for line in listed.splitlines()] == [[unit, "disabled"] for unit in UNITS]


def test_a_purge_leaves_nothing(root):
    wants = "/etc/systemd/system/multi-user.target.wants"
    root.sh(f"mkdir -p {wants} && ln -s /lib/systemd/system/backstay-agent.service {wants}/", user=0)
    root.run("dpkg", "--purge", "backstay", user=0)
    left = root.sh("find /etc /usr /var/lib -name '*backstay*'", user=0)
    root.run("dpkg", "--install", "/backstay.deb", user=0)
    assert left == ""
