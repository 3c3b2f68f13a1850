"""A real kernel in qemu, with no network device. Faults that are made there touch nothing else.
It is emulated, so test behaviour in it, never speed."""

import contextlib
import json
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from sandbox import REPOSITORY

from guest.image import make_initramfs, prepare_kernel

PROGRAMS = "qemu-system-x86_64 busybox cpio depmod apt-get rdma setpci perl".split()
PATIENCE_S = 300
# Each has a root port of its own, at 00:1N.0, and is itself at 0N:00.0.
CARDS = [1, 2, 3]


def missing_programs():
    return [name for name in PROGRAMS if not shutil.which(name)]


def share(path, tag, readonly="on"):
    return [
        "-virtfs",
        f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap,readonly={readonly}",
    ]


def card(number):
    """qemu has no GPU or RDMA card. This is a virtio device whose PCI class says InfiniBand."""
    device = f"id=card{number},bus=port{number},drive=null{number},class=0x0c06,aer=on"
    return [
        *["-blockdev", f"null-co,node-name=null{number}"],
        *["-device", f"pcie-root-port,id=port{number},chassis={number},addr=0x1{number}"],
        *["-device", f"virtio-blk-pci,{device}"],
    ]


@contextlib.contextmanager
def booted_guest(*qemu_arguments):
    if missing := missing_programs():
        pytest.skip(f"the guest needs {', '.join(missing)}; run tools/install-deps cluster")
    guest = Guest()
    try:
        guest.boot(*qemu_arguments)
        yield guest
    finally:
        guest.close()


class Guest:
    """`backstay` is on its PATH."""

    def __init__(self):
        # Short, because Unix sockets live in it.
        self._folder = Path(tempfile.mkdtemp(prefix="bs", dir="/tmp"))
        self._share = self._folder / "share"
        self._share.mkdir()
        self._qemu = None

    def boot(self, *qemu_arguments):
        kernel = prepare_kernel()
        shell, monitor = self._listen("shell"), self._listen("monitor")
        self._qemu = subprocess.Popen(
            [
                *"qemu-system-x86_64 -accel tcg -machine q35 -cpu Nehalem -m 1G".split(),
                *"-nodefaults -nic none -display none -no-reboot".split(),
                *qemu_arguments,
                *["-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"],
                *["-serial", f"file:{self._folder}/console", "-serial", f"unix:{self._folder}/shell"],
                *["-qmp", f"unix:{self._folder}/monitor"],
                *[word for number in CARDS for word in card(number)],
                *share("/usr", "usr"),
                *share(kernel, "kernel"),
                *share(REPOSITORY / "build", "build"),
                *share(self._share, "share", readonly="off"),
                *["-kernel", next(kernel.glob("boot/vmlinuz-*"))],
                *["-initrd", make_initramfs(kernel, self._folder)],
                "-append",
                "console=ttyS0 loglevel=3 panic=-1 mitigations=off cryptomgr.notests printk.devkmsg=on",
            ],
            stdin=subprocess.DEVNULL,
        )
        self._shell, self._monitor = self._accept(shell), self._accept(monitor)
        self._ask_qemu("qmp_capabilities")
        self._await_status()

    def sh(self, script):
        """Runs bash as root, and returns what it printed."""
        (self._share / "command").write_text(script + "\n")
        print(file=self._shell, flush=True)
        status = self._await_status()
        output = (self._share / "output").read_text(errors="replace")
        assert status == 0, f"{script}\nexited with {status}:\n{output}"
        return output

    def monitor(self, command):
        """Runs a command of qemu's monitor, and returns what it printed."""
        return self._ask_qemu("human-monitor-command", **{"command-line": command})

    def close(self):
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()
        shutil.rmtree(self._folder)

    def _listen(self, name):
        server = socket.socket(socket.AF_UNIX)
        server.bind(str(self._folder / name))
        server.listen()
        server.settimeout(60)
        return server

    def _accept(self, server):
        with server, server.accept()[0] as connection:
            connection.settimeout(PATIENCE_S)
            return connection.makefile("rw")

    def _await_status(self):
        line = self._shell.readline()
        assert line, "the guest stopped:\n" + (self._folder / "console").read_text(errors="replace")
        return int(line)

    def _ask_qemu(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._monitor, flush=True)
        while "return" not in (answer := json.loads(self._monitor.readline())):
            assert "error" not in answer, answer
        return answer["return"]
