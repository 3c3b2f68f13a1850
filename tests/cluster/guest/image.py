"""Debian's kernel and a small initramfs. The guest takes all other programs from this machine's /usr."""

import re
import shutil
import subprocess
from pathlib import Path

from sandbox import REPOSITORY, alone

CACHE = REPOSITORY / "build/guest-kernel"


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


@alone("guest-kernel")
def prepare_kernel():
    """Unpacks the package without installing it, once."""
    kernel = CACHE / "kernel"
    if kernel.exists():
        return kernel
    shutil.rmtree(CACHE, ignore_errors=True)
    CACHE.mkdir(parents=True)
    depends = run("apt-cache", "depends", "linux-image-amd64", text=True)
    run("apt-get", "download", "-qq", re.search(r"Depends: (linux-image\S+)", depends)[1], cwd=CACHE)
    package, unpacked = next(CACHE.glob("*.deb")), CACHE / "unpacked"
    run("dpkg", "-x", package, unpacked)
    package.unlink()
    run("depmod", "-b", unpacked, version_of(unpacked))
    return unpacked.rename(kernel)


def version_of(kernel):
    return next((kernel / "lib/modules").iterdir()).name


def make_initramfs(kernel, folder):
    root = folder / "initramfs"
    for name in "bb modules usr proc sys dev tmp run etc share kernel build".split():
        (root / name).mkdir(parents=True)
    for name in ["bin", "sbin", "lib", "lib64"]:
        (root / name).symlink_to(f"usr/{name}")
    shutil.copy(shutil.which("busybox"), root / "bb")
    shutil.copy("/etc/ld.so.cache", root / "etc")
    shutil.copy(Path(__file__).with_name("init"), root)
    (root / "init").chmod(0o755)
    wanted = ["virtio_pci", "9pnet_virtio", "9p"]
    listing = run(
        "modprobe", "-d", kernel, "-S", version_of(kernel), "-a", "--show-depends", *wanted, text=True
    )
    for number, module in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", listing, re.MULTILINE))):
        shutil.copy(module, root / f"modules/{number:02}.ko")
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    image = folder / "initramfs.cpio"
    image.write_bytes(run("cpio", "-o", "-H", "newc", "--quiet", cwd=root, input=names.encode()))
    return image
