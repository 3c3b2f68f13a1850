"""What `make package` built, and clean systems to try it in."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from sandbox import REPOSITORY, SYSTEM_PATH, alone

WORK = REPOSITORY / "build/packaging"
FLEET = REPOSITORY / "tests/data/fleet-example"
OLD_GLIBC = WORK / "glibc-2.28/x86_64-conda-linux-gnu/sysroot"
USER = 4242


def artefact(pattern):
    found = list((REPOSITORY / "build").glob(pattern))
    assert len(found) == 1, f"expected one build/{pattern}: run `make package`"
    return found[0]


def run(*words, check=True, timeout=300, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=timeout, **options)
    assert not check or done.returncode == 0, f"{words}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def main_job(fleet):
    return ["diagnose", f"{fleet}/logs", "--inventory", f"{fleet}/inventory.csv", "--json"]


def assert_right_answer(done):
    found, answer = json.loads(done.stdout), json.loads((FLEET / "answer.json").read_text())
    (incident,) = found["incidents"]
    assert found["events"] == answer["events"]
    assert incident["category"] in answer["categories"]
    assert incident["affected"] == answer["affected"]
    assert incident["survivors"] == [answer["survivor"]]
    assert incident["common_causes"][0]["where"] == answer["where"]


def dead_links(folder):
    """Those of the pages that a package has in this folder."""
    pages = list(folder.rglob("*.md"))
    assert folder / "docs/install.md" in pages
    link = re.compile(r"\]\(([\w./@-]+)[)#]")
    targets = [page.parent / path for page in pages for path in link.findall(page.read_text())]
    return [target for target in targets if not target.exists()]


def elf_files(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def needed_libraries(path):
    return set(re.findall(r"\(NEEDED\).*\[(.*)]", run("readelf", "-d", path).stdout))


def newest_version(path, family):
    """Of the symbols that the file takes from others, as (2, 28). It is () if it takes none."""
    needs = run("readelf", "-V", path).stdout.partition("Version needs section")[2]
    versions = re.findall(rf"Name: {family}_([0-9.]+)", needs)
    return max((tuple(map(int, version.split("."))) for version in versions), default=())


class Root:
    """A system in a folder, with the example fleet at /fleet. Each command has namespaces of its own."""

    def __init__(self, path):
        self.path = path
        path.chmod(0o755)
        shutil.copytree(FLEET, path / "fleet")
        with (path / "etc/passwd").open("a") as users:
            users.write(f"trainer:*:{USER}:{USER}::/home/trainer:/bin/sh\n")
        (path / "home/trainer").mkdir(parents=True)
        shutil.chown(path / "home/trainer", USER, USER)

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def run(self, *words, user=USER, env=None, network=False, check=True):
        private = ["--pid", "--fork", "--kill-child", "--mount-proc", *([] if network else ["--net"])]
        # Not as process 1, which signals do not end and orphans are handed to.
        prepare = 'mount -t proc proc "$0/proc"; mount --rbind /sys "$0/sys"; "$@"; exit'
        loopback = "" if network else "ip link set lo up; "
        at_home = ["sh", "-c", 'cd && exec "$@"', "sh"]
        enter = ["chroot", f"--userspec={user}:{user}", self.path, *at_home]
        own = {"PATH": SYSTEM_PATH, "HOME": "/home/trainer", **(env or {})}
        command = ["unshare", *private, "sh", "-ec", loopback + prepare, self.path, *enter, *words]
        return run(*command, env=own, check=check)

    def sh(self, script, **options):
        return self.run("sh", "-ec", script, **options).stdout


@alone("debootstrap")
def debian(suite, path):
    """debootstrap's smallest. The first is kept, and each caller gets a copy."""
    kept = WORK / "roots" / suite
    if not kept.is_dir():
        new = kept.with_suffix(".new")
        shutil.rmtree(new, ignore_errors=True)
        new.mkdir(parents=True)
        run("debootstrap", "--variant=minbase", suite, new, timeout=900)
        new.rename(kept)
    run("cp", "-a", kept, path)
    return Root(path)


def glibc_of_rhel_8(path):
    """That glibc in Red Hat's folders, BusyBox, and no other library."""
    for name in ("bin", "dev", "etc", "proc", "sys", "tmp"):
        (path / name).mkdir(parents=True)
    (path / "tmp").chmod(0o1777)
    shutil.copytree(OLD_GLIBC / "lib64", path / "usr/lib64", symlinks=True)
    (path / "lib64").symlink_to("usr/lib64")
    for name in ("null", "zero", "urandom"):
        run("cp", "-a", f"/dev/{name}", path / "dev")
    shutil.copy(OLD_GLIBC / "sbin/ldconfig", path / "bin")
    shutil.copy("/bin/busybox", path / "bin")
    run("chroot", path, "/bin/busybox", "--install", "-s", "/bin")
    return Root(path)
