"""The rdma faults, on real verbs traffic over Soft-RoCE. rxe0 is cabled to rxe1, and rxe2 to rxe3."""

import contextlib
import json
import re
import shutil
import uuid

import pytest
from guest import booted_guest
from sandbox import REPOSITORY, wait_for

SHIM = "LD_PRELOAD=/build/libbackstay-verbs.so"
NODE = "export BACKSTAY_CHAOS_STATE=/run/chaos BACKSTAY_CHAOS_ALLOW=/run/allow"
SETTINGS = """
    ip -o address show dev v0; ip route show table all dev v0; ip neigh show dev v0 nud permanent
    cat /proc/sys/net/ipv6/conf/v0/keep_addr_on_down /sys/class/infiniband/rxe0/ports/1/state
"""


@pytest.fixture(scope="module")
def guest():
    if not shutil.which("ibv_rc_pingpong"):
        pytest.skip("this needs ibverbs-utils; run tools/install-deps cluster")
    with booted_guest() as guest:
        guest.sh("""
            modprobe -d /kernel -a crc32_generic rdma_rxe ib_uverbs veth
            mkdir -p /etc/libibverbs.d
            echo 'driver rxe' >/etc/libibverbs.d/rxe.driver
            echo rdma >/run/allow
            echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
            ip link add v0 type veth peer name v1
            ip link add v2 type veth peer name v3
            for i in 0 1 2 3; do ip link set v$i up; rdma link add rxe$i type rxe netdev v$i; done
            ip address add 192.0.2.1/24 dev v0
            ip address add 2001:db8::1/64 dev v0
            ip route add default via 192.0.2.9 table 7
            ip route add 2001:db8:1::/64 via 2001:db8::9 metric 5
            ip neigh add 192.0.2.9 lladdr 02:00:00:00:00:09 dev v0
            until grep -q ACTIVE /sys/class/infiniband/rxe3/ports/1/state; do sleep 0.2; done
        """)
        yield guest


def counter(guest, name="sent_pkts", device="rxe0"):
    return int(guest.sh(f"cat /sys/class/infiniband/{device}/ports/1/hw_counters/{name}"))


def packets_in_a_second(guest):
    path = "/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts"
    return int(guest.sh(f"read a <{path}; sleep 1; read b <{path}; echo $((b - a))"))


def await_traffic(guest):
    wait_for(lambda: packets_in_a_second(guest) > 50, "traffic on rxe0", seconds=90)


def await_port(guest, state):
    path = "/sys/class/infiniband/rxe0/ports/1/state"
    wait_for(lambda: state in guest.sh(f"cat {path}"), f"rxe0 to be {state}", seconds=90)


@contextlib.contextmanager
def job(guest, environment="", flags="", clients=(0,)):
    """Each client's server is on the next device. A process's rank is its device's number."""
    script = "rm -f /run/job.out; pids="
    for client in clients:
        start = (
            f"BACKSTAY_CHAOS=yes {environment} ibv_rc_pingpong -e -g 0 -s 512 -n 1000000000 -p 1851{client}"
        )
        script += f"""
            RANK={client + 1} {start} -d rxe{client + 1} >>/run/job.out 2>&1 & pids="$pids $!"
            until ss -ltn | grep -q 1851{client}; do kill -0 $!; sleep 0.2; done
            RANK={client} {start} {flags} -d rxe{client} 127.0.0.1 >>/run/job.out 2>&1 & pids="$pids $!"
        """
    pids = guest.sh(script + "echo $pids").split()
    try:
        await_traffic(guest)
        yield pids
    finally:
        print(guest.sh(f"kill -9 {' '.join(pids)} || true; cat /run/job.out"))


class Holder:
    """Stands where the runner does. `self.runner` keeps the holder's input open."""

    def __init__(self, guest, kind, rank=None, **parameters):
        self._guest = guest
        request = {
            "schema": "backstay.hold/1",
            "id": uuid.uuid4().hex[:12],
            "kind": kind,
            "workload": {"command": "ibv_rc_pingpong"} | ({} if rank is None else {"rank": rank}),
            "duration_us": 600_000_000,
            "lease_us": 600_000_000,
            "processes": 4,
            "parameters": {name: [value] for name, value in parameters.items()},
        }
        self._tally = f"$(find /run/chaos -path '*{request['id']}*' -name tally)"
        self.pid, self.runner = guest.sh(f"""{NODE}
            rm -f /run/in; mkfifo /run/in; : >/run/out
            backstay chaos hold </run/in >/run/out 2>/run/errors & echo $!
            sleep 1000 >/run/in & echo $!
            printf '%s\\ninject\\n' '{json.dumps(request)}' >/run/in
        """).split()
        self.answer = self._await("prepared", "refused")

    def _await(self, *kinds):
        def find():
            lines = self._guest.sh("sleep 0.3; cat /run/out").split("\n")[:-1]
            return next((one for one in map(json.loads, lines) if one["is"] in kinds), None)

        return wait_for(find, f"the holder to say {kinds}", seconds=120)

    def await_hits(self, least=1):
        assert self.answer["is"] == "prepared", self.answer

        def is_reached():
            said = self._guest.sh(f"sleep 0.5; cat /run/out; echo; cat /dev/null {self._tally} | head -1")
            assert '"ended"' not in said, said
            return (last := said.split("\n")[-2]).isdigit() and int(last) >= least

        wait_for(is_reached, f"{least} hits", seconds=120)

    def kill_runner(self):
        self._guest.sh(f"kill -9 {self.runner}")
        ended = self._await("ended")
        assert (ended["why"], ended["left_behind"]) == ("the runner has gone", [])
        return ended


def probe_programs(guest):
    return int(guest.sh("cat /proc/[0-9]*/fdinfo/* 2>/dev/null | grep -c prog_tag || true"))


@pytest.mark.parametrize("flags", ["", "-N"], ids=["post_send", "ibv_wr"])
def test_probes_count_the_calls_of_a_job_that_has_no_shim(guest, flags):
    with job(guest, flags=flags):
        before = counter(guest)
        holder = Holder(guest, "rdma.observe", rank=0)
        holder.await_hits(100)
        assert probe_programs(guest) == 4
        detail = holder.kill_runner()["detail"]
        found = re.match(r"(\d+) sends of [\d.]+ us on average; (\d+) completions", detail.replace(",", ""))
        sends, completions = map(int, found.groups())
        # A round trip is one send, and two completions.
        assert 0 < sends < counter(guest) - before
        assert completions == pytest.approx(2 * sends, rel=0.3)
        assert probe_programs(guest) == 0
        await_traffic(guest)


def test_a_job_without_the_shim_is_refused(guest):
    with job(guest):
        assert "LD_PRELOAD" in Holder(guest, "rdma.fail", path="send", share="100%").answer["why"]


@pytest.mark.parametrize(("flags", "path"), [("", "completion"), ("-N", "send")])
def test_a_delay_slows_the_job_until_the_runner_dies(guest, flags, path):
    with job(guest, SHIM, flags):
        holder = Holder(guest, "rdma.delay", rank=0, path=path, share="100%", delay="500ms")
        holder.await_hits(2)
        assert packets_in_a_second(guest) < 25
        assert holder.kill_runner()["of"] == f"{path}s delayed"
        await_traffic(guest)


def test_the_shim_goes_idle_when_everything_of_ours_is_killed(guest):
    with job(guest, SHIM):
        holder = Holder(guest, "rdma.delay", rank=0, path="send", share="100%", delay="1h")
        holder.await_hits()
        assert packets_in_a_second(guest) < 25
        ours = f"{holder.pid} $(cat /proc/{holder.pid}/task/*/children)"
        guest.sh(f'ours="{ours}"; kill -STOP $ours; kill -9 $ours {holder.runner}')
        await_traffic(guest)
        guest.sh(f"{NODE}; backstay chaos recover")


@pytest.mark.parametrize(
    ("path", "complaint"), [("send", "Couldn't post send"), ("completion", "retry counter exceeded (12)")]
)
def test_a_failure_is_counted_though_it_ends_the_job(guest, path, complaint):
    with job(guest, SHIM):
        holder = Holder(guest, "rdma.fail", rank=0, path=path, share="10%")
        holder.await_hits()
        wait_for(lambda: complaint in guest.sh("cat /run/job.out"), "the job to fail", seconds=60)
        ended = holder.kill_runner()
        assert (ended["hits"], ended["of"]) == (1, f"{path}s failed")


def test_a_port_flaps_so_many_times_and_keeps_its_settings(guest):
    settings, downs = guest.sh(SETTINGS), counter(guest, "link_downed")
    with job(guest):
        other = guest.sh("sleep 600 3<>/dev/udp/192.0.2.9/9 >/dev/null 2>&1 & echo $!").strip()
        holder = Holder(guest, "rdma.flap", port="rxe0/1", down="2s", up="1s", times="2", baseline="2s")
        holder.await_hits(2)
        guest.sh(f"kill {other}")
        assert holder.answer["notes"][0].startswith(f"2 processes use rxe0/1: {other} (sleep), ")
        assert {"rxe0/1", "v0"} <= set(holder.answer["components"])
        await_port(guest, "ACTIVE")
        assert holder.kill_runner()["hits"] == 2
    assert counter(guest, "link_downed") >= downs + 2
    assert sorted(guest.sh(SETTINGS).splitlines()) == sorted(settings.splitlines())


def test_a_flap_of_an_idle_port_hits_nothing_and_ends_with_the_runner(guest):
    with job(guest) as pids:
        guest.sh(f"kill -STOP {' '.join(pids)}")
        holder = Holder(guest, "rdma.flap", port="rxe0/1", down="5m", up="1s", times="1", baseline="1s")
        await_port(guest, "DOWN")
        ended = holder.kill_runner()
        assert (ended["hits"], ended["detail"]) == (0, "The job had no traffic there beforehand.")
        assert "ACTIVE" in guest.sh(SETTINGS)


def test_a_lost_nic_has_its_cost_measured_and_the_last_is_refused(guest):
    settings = guest.sh(SETTINGS)
    with job(guest, clients=(0, 2)):
        assert (
            "last active NIC" in Holder(guest, "rdma.nic-loss", 0, device="rxe0", baseline="1s").answer["why"]
        )
        holder = Holder(guest, "rdma.nic-loss", device="rxe0", baseline="2s")
        holder.await_hits()
        spared = counter(guest, device="rxe2")
        assert packets_in_a_second(guest) == 0
        assert counter(guest, device="rxe2") > spared
        rates = re.search(
            r"moved (\S+) Mb/s before and (\S+) Mb/s without rxe0", holder.kill_runner()["detail"]
        )
        assert min(map(float, rates.groups())) > 0
    assert sorted(guest.sh(SETTINGS).splitlines()) == sorted(settings.splitlines())


def test_the_example_passes(guest):
    guest.sh("mkdir -p /run/example/jobs")
    for name in ["rdma-delay.yaml", "jobs/rdma-pingpong.sh"]:
        text = (REPOSITORY / "examples/chaos" / name).read_text()
        # On a busy host, the emulated guest can take all of the 8 s to start the fault's process.
        text = text.replace("duration: 8s", "duration: 30s")
        guest.sh(f"cat >/run/example/{name} <<'END'\n{text}END")
    run = "CLIENT=rxe0 SERVER=rxe1 backstay chaos run rdma-delay.yaml"
    assert "sends delayed" in guest.sh(f"{NODE}; cd /run/example; {run}")
