"""Hosts on a switch inside a Sandbox. Each has its own network, name, processes and /dev/shm; all share the
sandbox's files. They can crash, lose power and be cut off from one another."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from sandbox import REPOSITORY, wait_for

HOSTS = ["h1", "h2", "h3", "h4", "h5"]
# Where the hosts reach what runs in the sandbox itself. Its name is `switch`.
SWITCH_ADDRESS = "198.51.100.254"
ETCD_PORT = 2379

# The shell reaps orphans. When it is killed, the kernel kills all else on the host.
INIT = 'hostname "$0"; mount -t tmpfs none /dev/shm; echo; read -r'
# nsenter stops when its own child does, and then never reaps it. So a shell stands between.
NOTE_ID = '(echo $BASHPID >"$0"; exec "$@"); exit $?'


def address_of(host):
    return f"198.51.100.{HOSTS.index(host) + 1}"


def only_child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


class Process:
    """One that Hosts.start() started. `pid` is its id on `host`."""

    def __init__(self, host, pid, log, entering):
        self.host, self.pid, self.log, self._entering = host, pid, log, entering

    def output(self):
        return self.log.read_text(errors="replace")

    def status(self):
        """None while it runs. As in a shell, 128 plus the signal that killed it."""
        code = self._entering.poll()
        return code if code is None or code >= 0 else 128 - code

    def wait(self, seconds=120):
        with suppress(subprocess.TimeoutExpired):
            self._entering.wait(seconds)
        assert self.status() is not None, f"{self.log.name} still runs:\n{self.output()[-4000:]}"
        return self.status()

    def wait_for_output(self, text, count=1, seconds=120):
        def settled():
            return self.status() is not None or self.output().count(text) >= count

        with suppress(AssertionError):
            wait_for(settled, text, seconds)
        assert self.output().count(text) >= count, f"no {text!r} in {self.log.name}:\n{self.output()[-4000:]}"


class Hosts:
    """All of HOSTS are on at first. Make one for each sandbox, and reset() it between tests."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.env = {
            "PATH": f"{REPOSITORY / '.venv/bin'}:{sandbox.env['PATH']}",
            "PYTHONPATH": str(REPOSITORY / "python"),
            "PYTHONUNBUFFERED": "1",
            "GLOO_SOCKET_IFNAME": "eth0",
            "OMP_NUM_THREADS": "1",
        }
        self._holders, self._inits = {}, {}
        self._processes = []
        self._bridge_of = dict.fromkeys(HOSTS, "switch")
        self._islands = 0
        with (sandbox.root / "etc/hosts").open("a") as names:
            names.writelines([f"{SWITCH_ADDRESS} switch\n", *(f"{address_of(h)} {h}\n" for h in HOSTS)])
        # Left to itself a bridge takes a port's hardware address, which changes as hosts come and go.
        sandbox.sh(f"""ip link add switch address 02:00:00:00:00:fe up type bridge
            ip addr add {SWITCH_ADDRESS}/24 dev switch""")
        for host in HOSTS:
            self.power_on(host)

    def enter(self, host, words, env=None, cwd=None):
        """The keywords that make subprocess run these words on that host."""
        assert host in self._inits, f"{host} is off"
        enter = ["nsenter", "-t", self._inits[host], *"-n -u -i -p -m".split()]
        args = [*enter, f"--wdns={cwd or self.sandbox.root}", *words]
        return {"args": list(map(str, args)), "env": {**self.sandbox.env, **self.env, **(env or {})}}

    def run(self, host, *words, env=None, cwd=None, check=True, timeout=300):
        call = self.enter(host, words, env, cwd)
        done = subprocess.run(**call, input="", capture_output=True, text=True, timeout=timeout)
        assert not check or done.returncode == 0, f"{words}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def start(self, host, name, *words, env=None, cwd=None):
        """Starts a Process, whose output replaces log/NAME."""
        log = self.sandbox.folder("log") / name
        log.unlink(missing_ok=True)
        note = self.sandbox.write(f"log/{name}.pid", "")
        call = self.enter(host, ["bash", "-c", NOTE_ID, note, *words], env, cwd)
        with log.open("a") as output:
            entering = subprocess.Popen(
                **call, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
        self._processes.append(entering)
        return Process(host, int(wait_for(note.read_text, f"{name} to start")), log, entering)

    def signal(self, host, pid, how):
        """`pid` is the id on that host. `how` is a number, or a name such as "STOP"."""
        self.run(host, "bash", "-c", f"kill -s {how if isinstance(how, str) else int(how)} {int(pid)}")

    def wait_for_port(self, host, port):
        wait_for(lambda: self.run(host, "ss", "-Hltn", f"sport = :{port}").stdout, f"{host}:{port}")

    def start_etcd(self, host):
        """Starts one with the v2 API, and returns HOST:PORT. Its data last until reset()."""
        etcd = shutil.which("etcd", path=f"{REPOSITORY / 'build/etcd/usr/bin'}:{os.environ['PATH']}")
        if not etcd:
            pytest.skip("etcd is not on PATH; 'make test-cluster' installs it on Debian")
        url = f"http://{address_of(host)}:{ETCD_PORT}"
        flags = [f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
        self.start(host, f"etcd-{host}", etcd, "--enable-v2", f"--data-dir=hosts-etcd/{host}", *flags)
        probe = ["curl", "-fsm5", "-XPUT", f"{url}/v2/keys/ready"]
        wait_for(lambda: self.run(host, *probe, check=False).returncode == 0, "etcd")
        return f"{host}:{ETCD_PORT}"

    def crash(self, host):
        """Kills every process. The host stays up, so its peers see their connections end at once."""
        self._halt(host)
        self._boot(host)

    def power_off(self, host):
        """Its peers hear nothing. Only after power_on() are their old connections reset."""
        self.sandbox.sh(f"ip link delete to-{host}")
        self._halt(host)
        self.sandbox.sh(f"ip netns delete {host}")

    def power_on(self, host):
        # The hardware address stays the same, as the peers' ARP caches expect.
        card = f"name eth0 address 02:00:00:00:00:{HOSTS.index(host) + 1:02x} netns {host}"
        self.sandbox.sh(f"""ip netns add {host}
            ip link add to-{host} up master {self._bridge_of[host]} type veth peer {card}
            ip -n {host} link set eth0 addrgenmode none
            ip -n {host} addr add {address_of(host)}/24 dev eth0
            ip -n {host} link set eth0 up
            ip -n {host} link set lo up""")
        self._boot(host)

    def partition(self, *hosts):
        """These reach only one another. No link goes down: packets just do not arrive."""
        self._islands += 1
        bridge = f"island{self._islands}"
        self.sandbox.sh(f"ip link add {bridge} up type bridge")
        self._plug(hosts, bridge)

    def heal(self):
        self._plug([host for host in HOSTS if self._bridge_of[host] != "switch"], "switch")

    def reset(self):
        """Leaves every host on, connected and with nothing running."""
        self.close()
        self._bridge_of = dict.fromkeys(HOSTS, "switch")
        shutil.rmtree(self.sandbox.root / "hosts-etcd", ignore_errors=True)
        for host in HOSTS:
            self.power_on(host)

    def close(self):
        for host in list(self._inits):
            self.power_off(host)
        while self._processes:
            self._processes.pop().wait()

    def _plug(self, hosts, bridge):
        self._bridge_of.update(dict.fromkeys(hosts, bridge))
        self.sandbox.sh("\n".join(f"ip link set to-{h} master {bridge}" for h in hosts if h in self._inits))

    def _boot(self, host):
        flags = "--uts --ipc --pid --fork --kill-child --mount-proc".split()
        call = self.sandbox.enter(["ip", "netns", "exec", host, "unshare", *flags, "bash", "-ec", INIT, host])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        holder = self._holders[host] = subprocess.Popen(**call, **pipes)
        said = holder.stdout.readline()
        assert said == b"\n", f"cannot start {host}: {said}"
        self._inits[host] = only_child_of(only_child_of(holder.pid))  # nsenter, unshare, the shell

    def _halt(self, host):
        os.kill(self._inits.pop(host), signal.SIGKILL)
        self._holders.pop(host).communicate()
