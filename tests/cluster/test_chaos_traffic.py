"""Faults on a veth pair, under real traffic. What needs netem or RDMA runs in the guest."""

import json

import pytest
from guest import booted_guest
from sandbox import REPOSITORY, wait_for
from shell_holder import FOLDER, SETTING, Machine

PEER, OTHER, PEER6 = "192.0.2.2", "192.0.2.3", "2001:db8::2"
NETWORK = f"""
    ip netns add far
    ip link add v0 up numtxqueues 2 type veth peer name v1 netns far
    ip link add idle up type veth peer name idle-too
    ip address add 192.0.2.1/24 dev v0
    ip address add 2001:db8::1/64 dev v0 nodad
    ip -n far address add {PEER}/24 dev v1
    ip -n far address add {OTHER}/24 dev v1
    ip -n far address add {PEER6}/64 dev v1 nodad
    ip -n far link set v1 up
"""
ECHO = """
use IO::Socket::IP;
$SIG{CHLD} = 'IGNORE';
my $server = IO::Socket::IP->new(LocalHost => '::', V6Only => 0, LocalPort => shift, Listen => 9) or die;
while (1) {
  my $client = $server->accept or next;
  next if fork;
  print $client "ok\\n" while <$client>;
  exit;
}
"""
# Prints the seconds that the quickest of three lines of that size took to be answered.
EXCHANGE = """
use IO::Socket::IP;
use List::Util 'min';
use Time::HiRes 'time';
my ($host, $port, $size, $patience) = @ARGV;
$SIG{ALRM} = sub { print 'inf'; exit };
alarm $patience;
my $peer = IO::Socket::IP->new(PeerHost => $host, PeerPort => $port) or die;
print min(map { my $start = time; print $peer 'x' x $size . "\\n"; <$peer>; time - $start } 1..3);
"""
# It stands for sshd: it holds a connection, and starts the holder.
LOGIN = f"""
exec 7<>/dev/tcp/{PEER}/7000
"$@" <&0 7>&- &
until [ -e {FOLDER}/ask ]; do sleep 0.1; done
rm {FOLDER}/ask
head -c 1000000 /dev/zero >&7
echo >&7
read -r answer <&7
echo "$answer" >{FOLDER}/answer
wait
"""
SITE_TREE = """
    tc qdisc add dev v0 root handle 7: htb default 2
    tc class add dev v0 parent 7: classid 7:2 htb rate 9gbit quantum 60000
    tc qdisc add dev v0 parent 7:2 handle 8: pfifo limit 777
    tc qdisc add dev v0 clsact
    tc filter add dev v0 ingress pref 5 protocol ip u32 match ip src 192.0.2.99 classid :1
"""
NEVER = float("inf")


class Network(Machine):
    def __init__(self, sh):
        super().__init__(sh)
        sh(NETWORK)
        self.write("exchange.pl", EXCHANGE)
        echo = self.write("echo.pl", ECHO)
        for port in [7000, 7001]:
            sh(f"ip netns exec far perl {echo} {port} </dev/null >/dev/null 2>&1 &")
        wait_for(lambda: len(sh("ip netns exec far ss -Hltn").splitlines()) == 2, "the echo servers")

    def start_connected_job(self):
        connect = " ".join(f"{n}<>/dev/tcp/{peer}/7000" for n, peer in enumerate([PEER, OTHER, PEER6], 3))
        pid = self.start_job(f"NCCL_SOCKET_IFNAME=v0 bash -c 'exec sleep 600 {connect}'")
        wait_for(lambda: self.sh(f"cat /proc/{pid}/comm") == "sleep\n", "the job's connections")

    def seconds_to(self, host, port=7000, size=1, patience=60):
        return float(self.sh(f"perl {FOLDER}/exchange.pl {host} {port} {size} {patience}"))

    def is_cut_from(self, host, port=7000):
        return self.seconds_to(host, port, patience=1) == NEVER

    def settings(self):
        return self.sh("""ip -brief link | cut -d' ' -f1; tc qdisc; tc class show dev v0
            tc filter show dev v0 ingress; tc filter show dev v0 egress
            nft list ruleset 2>/dev/null || true""")


def tidied(network):
    yield network
    network.end_all()
    network.sh("tc qdisc del dev v0 root || true; tc qdisc del dev v0 parent ffff:fff1 || true")


@pytest.fixture(scope="module")
def namespaces(sandbox):
    return Network(lambda script: sandbox.run("bash", "-ec", script).stdout)


@pytest.fixture
def network(namespaces):
    namespaces.start_connected_job()
    yield from tidied(namespaces)


@pytest.fixture(scope="module")
def guest():
    with booted_guest() as guest:
        guest.sh("""modprobe -d /kernel ifb numifbs=0
            modprobe -d /kernel -a veth sch_netem sch_ingress sch_fq_codel cls_u32 act_mirred
            modprobe -d /kernel -a crc32_generic rdma_rxe ib_uverbs""")
        yield Network(guest.sh)


@pytest.fixture
def guest_network(guest):
    yield from tidied(guest)


def test_a_partition_cuts_only_its_peers(network):
    before = network.settings()
    fault = network.inject("traffic.partition", interface="v0", peers=f"{PEER} {PEER6}", spare_ports=7001)
    assert f"TCP over v0: 3 connections to {PEER}, {OTHER}, {PEER6}." in fault.notes()
    assert "NCCL_SOCKET_IFNAME=v0" in fault.notes()
    assert network.is_cut_from(PEER) and network.is_cut_from(PEER6)
    assert network.seconds_to(OTHER) < NEVER and network.seconds_to(PEER, port=7001) < NEVER
    assert fault.kill_runner()["hits"] >= 2
    assert network.settings() == before
    assert network.seconds_to(PEER) < NEVER


def test_a_fault_that_no_packet_meets_has_no_hits(network):
    fault = network.inject("traffic.partition", interface="v0", peers=PEER)
    assert network.seconds_to(OTHER) < NEVER
    assert fault.kill_runner()["hits"] == 0


def test_loss_drops_its_share_beside_the_sites_rules(network):
    network.sh(
        "nft add table inet site; nft add chain inet site out '{ type filter hook output priority 0; }'"
    )
    before = network.settings()
    fault = network.inject("traffic.loss", interface="v0", loss="30%", peers=PEER)
    network.sh(f"for _ in $(seq 2000); do echo 2>/dev/null >/dev/udp/{PEER}/9 || true; done")
    assert 480 < fault.kill_runner()["hits"] < 720
    assert network.settings() == before


def test_bandwidth_is_limited_above_a_sites_tree(network):
    network.sh(SITE_TREE)
    before = network.settings()
    fault = network.inject("traffic.bandwidth", interface="v0", rate="8mbit", peers=f"{PEER} {PEER6}")
    assert network.seconds_to(PEER, size=300_000) > 0.25
    assert network.seconds_to(PEER6, size=300_000) > 0.25
    assert network.seconds_to(OTHER, size=300_000) < 0.25
    assert fault.kill_runner()["hits"] > 100
    assert network.settings() == before
    assert network.seconds_to(PEER, size=300_000) < 0.25


def test_traffic_under_the_limit_is_not_hit(network):
    fault = network.inject("traffic.bandwidth", interface="v0", rate="1gbit")
    network.seconds_to(PEER)
    assert fault.kill_runner()["hits"] == 0


@pytest.mark.parametrize(("kind", "more"), [("partition", {}), ("bandwidth", {"rate": "8kbit"})])
def test_the_runners_own_connection_is_spared(network, kind, more):
    before = network.settings()
    network.sh(f"rm -f {FOLDER}/answer")
    login = network.write("login.sh", LOGIN)
    fault = network.inject(f"traffic.{kind}", interface="v0", under=f"bash {login}", **more)
    assert network.seconds_to(PEER, size=100_000, patience=1) == NEVER
    network.sh(f"touch {FOLDER}/ask")
    wait_for(lambda: network.sh(f"cat {FOLDER}/answer || true") == "ok\n", "an answer", seconds=30)
    fault.kill_runner()
    assert network.settings() == before


@pytest.mark.parametrize(("kind", "more"), [("loss", {"loss": "5%"}), ("bandwidth", {"rate": "1mbit"})])
def test_all_is_undone_when_the_holder_itself_is_killed(network, kind, more):
    before = network.settings()
    fault = network.inject(f"traffic.{kind}", interface="v0", **more)
    assert network.settings() != before
    fault.kill("holder")
    wait_for(lambda: network.settings() == before, "the undo")


def test_the_kernel_lifts_a_partition_that_nobody_undoes(network):
    op = {"op": "traffic.drop", "arguments": ["orphan", "v0", PEER, "", "1000000", "8"]}
    network.sh(f"cat {network.write('op.json', json.dumps(op))} | backstay chaos op")
    assert network.is_cut_from(PEER)
    wait_for(lambda: not network.is_cut_from(PEER), "the kernel")
    network.sh("nft delete table inet orphan")


def test_a_job_in_another_network_namespace_is_refused(network):
    pid = network.start_job("ip netns exec far sleep 600")
    wait_for(lambda: network.sh(f"cat /proc/{pid}/comm") == "sleep\n", "the job")
    assert "is in another network namespace" in network.refusal("traffic.partition", interface="v0")


def test_what_would_miss_the_job_or_disturb_the_site_is_refused(network):
    unused = network.refusal("traffic.partition", interface="idle")
    assert "the job does not use idle. The job uses TCP over v0" in unused
    assert "does not use v0 to reach 192.0.2.9" in network.refusal(
        "traffic.partition", interface="v0", peers="192.0.2.9"
    )
    network.sh("tc qdisc add dev v0 clsact; tc filter add dev v0 egress u32 match u32 0 0 classid :1")
    assert "v0 has egress filters" in network.refusal("traffic.bandwidth", interface="v0", rate="1mbit")
    network.sh("tc qdisc del dev v0 clsact; tc qdisc add dev v0 ingress")
    assert "v0 has an ingress qdisc" in network.refusal("traffic.bandwidth", interface="v0", rate="1mbit")


def test_others_whom_it_would_strike_count_towards_the_blast_radius(network):
    def hold(path):
        pid = network.start(f"bash -c 'exec sleep 600 3<>/dev/{path}'")
        wait_for(lambda: network.sh(f"cat /proc/{pid}/comm") == "sleep\n", "a bystander")
        return pid

    tcp, udp = hold(f"tcp/{PEER}/7000"), hold(f"udp/{PEER}/7001")
    for missed in [f"tcp/{PEER}/7001", f"tcp/{OTHER}/7000", "udp/127.0.0.1/9"]:
        hold(missed)
    fault = network.inject("traffic.partition", interface="v0", peers=PEER, spare_ports=7001)
    assert f"3 processes use v0 with those peers: {tcp} (sleep), {udp} (sleep), " in fault.notes()
    fault.kill_runner()
    for _ in range(6):
        hold(f"udp/{PEER}/9")
    assert "would strike 11 processes" in network.refusal("traffic.partition", interface="v0")


def test_the_example_passes(namespaces):
    before = namespaces.settings()
    example = REPOSITORY / "examples/chaos/traffic-partition.yaml"
    report = json.loads(namespaces.sh(f"{SETTING}; backstay chaos run {example} --json"))
    assert report["verdict"] == "passed"
    assert namespaces.settings() == before


def test_netem_delays_packets_and_leaves_mq_and_its_children(guest_network):
    network = guest_network
    network.sh("""tc qdisc add dev v0 root handle 5: mq
        tc qdisc add dev v0 parent 5:1 handle 6: fq_codel limit 999 target 7ms""")
    network.start_connected_job()
    before = network.settings()
    fault = network.inject("traffic.delay", interface="v0", delay="300ms", peers=PEER)
    assert 0.3 <= network.seconds_to(PEER) < 0.6
    assert network.seconds_to(OTHER) < 0.3
    assert fault.kill_runner()["hits"] >= 4
    assert network.settings() == before
    assert network.seconds_to(PEER) < 0.3


def test_soft_roce_is_found_by_its_queue_pairs_and_is_not_refused(guest_network):
    network = guest_network
    network.sh("""mkdir -p /etc/libibverbs.d
        echo 'driver rxe' >/etc/libibverbs.d/rxe.driver
        rdma link add rxe0 type rxe netdev v0""")
    network.start_job("ib_write_bw -d rxe0 -x 0 -s 64 -t 1 -n 1000000")
    wait_for(lambda: network.sh("ss -Hltn sport = :18515"), "the server")
    client = network.start("ib_write_bw -d rxe0 -x 0 -s 64 -t 1 -n 1000000 127.0.0.1")
    wait_for(lambda: network.sh("rdma resource show qp").count("ib_write_bw") == 2, "the queue pairs")
    network.sh(f"kill -STOP {client}")
    fault = network.inject("traffic.delay", interface="v0", delay="1ms")
    assert "software RDMA over v0: 1 queue pair on rxe0." in fault.notes()
    assert f"2 processes use v0: {client} (ib_write_bw), " in fault.notes()
    fault.kill_runner()
