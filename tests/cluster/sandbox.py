"""Private network, process, mount and host-name namespaces. Only loopback exists there, and all that runs
there ends with the sandbox."""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
NODES = ["n1", "n2", "n3", "n4"]
USERS = {"trainer": 4242, "stranger": 4243}
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


@contextlib.contextmanager
def alone(name):
    """Files of tests run at once, and share the caches in build/."""
    with (REPOSITORY / f"build/{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def address_of(node):
    return f"127.0.1.{NODES.index(node) + 1}"


class Sandbox:
    """Knows the hosts NODES and the users USERS. `backstay` is on its PATH."""

    def __init__(self):
        # Short, because Unix sockets live in it.
        self.root = Path(tempfile.mkdtemp(prefix="bs", dir="/tmp"))
        self.root.chmod(0o755)
        self.bin = self.folder("bin")
        shutil.copy(REPOSITORY / "build/backstay", self.bin)
        self.env = {"PATH": f"{self.bin}:{SYSTEM_PATH}", "LC_ALL": "C", "HOME": str(self.folder("home/root"))}
        self._daemons = []
        flags = "--net --uts --ipc --pid --fork --kill-child --mount-proc".split()
        # The shell reaps orphans, and ends when this process does.
        self._holder = subprocess.Popen(
            ["unshare", *flags, "bash", "-c", "echo; read -r"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._holder.stdout.readline(), "cannot create namespaces"
        self._init = Path(f"/proc/{self._holder.pid}/task/{self._holder.pid}/children").read_text().strip()
        # getaddrinfo(AI_ADDRCONFIG) ignores 127.0.0.1.
        self.sh("hostname localhost && ip link set lo up && ip addr add 127.0.0.2/8 dev lo")
        self.sh("mount -t tmpfs -o mode=755 none /run")
        self._add_names()

    def _add_names(self):
        passwd, group = Path("/etc/passwd").read_text(), Path("/etc/group").read_text()
        for user, uid in USERS.items():
            passwd += f"{user}:*:{uid}:{uid}::{self.folder(f'home/{user}', user)}:/bin/sh\n"
            group += f"{user}:x:{uid}:\n"
        hosts = "127.0.0.1 localhost\n" + "".join(f"{address_of(n)} {n} {n}-bmc\n" for n in NODES)
        for name, text in {"passwd": passwd, "group": group, "hosts": hosts}.items():
            self.run("mount", "--bind", self.write(f"etc/{name}", text), f"/etc/{name}")

    def folder(self, name, owner=None):
        path = self.root / name
        path.mkdir(parents=True, exist_ok=True)
        if owner:
            os.chown(path, USERS[owner], USERS[owner])
        return path

    def write(self, name, text, mode=0o644):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def _enter(self, words, user, cwd, env):
        enter = ["nsenter", "-t", self._init, "-n", "-u", "-i", "-p", "-m", f"--wdns={cwd or self.root}"]
        own = {}
        if user:
            enter += ["setpriv", f"--reuid={USERS[user]}", f"--regid={USERS[user]}", "--clear-groups"]
            own = {"HOME": str(self.root / "home" / user), "USER": user}
        return {"args": [*enter, *map(str, words)], "env": {**self.env, **own, **(env or {})}}

    def enter(self, words, env=None):
        """The keywords that make subprocess run these words in here."""
        return self._enter(words, None, None, env)

    @property
    def network(self):
        return f"/proc/{self._init}/ns/net"

    def run(self, *words, user=None, cwd=None, env=None, check=True, stdin="", timeout=300):
        done = subprocess.run(
            **self._enter(words, user, cwd, env), input=stdin, capture_output=True, text=True, timeout=timeout
        )
        assert not check or done.returncode == 0, f"{words}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def sh(self, script, **options):
        return self.run("sh", "-ec", script, **options).stdout

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def start(self, name, *words, env=None, stdin=subprocess.DEVNULL):
        """Starts a daemon, whose output goes to log/NAME."""
        with (self.folder("log") / name).open("a") as log:
            daemon = subprocess.Popen(
                **self._enter(words, None, None, env), stdin=stdin, stdout=log, stderr=log
            )
        self._daemons.append(daemon)
        return daemon

    def start_known(self, name, *words, env=None):
        """Starts a daemon that signal() can reach. Outside, only nsenter's id is known."""
        note_id = f'echo $$ >{self.folder("log")}/{name}.pid; exec "$@"'
        return self.start(name, "sh", "-c", note_id, "sh", *words, env=env)

    def signal(self, name, signal):
        self.sh(f"kill -s {signal} $(cat log/{name}.pid)")

    def wait_for_port(self, port, count=1):
        try:
            wait_for(lambda: len(self.sh(f"ss -Hltun sport = :{port}").splitlines()) >= count, f"port {port}")
        except AssertionError as error:  # the logs go with the sandbox
            raise AssertionError(
                f"{error}\n{self.run('sh', '-c', 'tail log/*', check=False).stdout}"
            ) from None

    def close(self):
        self._holder.communicate()
        for daemon in self._daemons:
            daemon.communicate()
        shutil.rmtree(self.root)
