"""A real Slurm puts a job where `place` said. In its tree, leaf1 has n1 and n2, and leaf2 n3 and n4."""

import pytest
from controller_process import Controller
from sandbox import NODES, wait_for
from slurm_fleet import Fleet


@pytest.fixture(scope="module")
def one_fleet(sandbox):
    return Fleet(sandbox)


@pytest.fixture
def fleet(one_fleet):
    one_fleet.reset()
    one_fleet.sandbox.write("health.csv", "host,speed\nn1,0.7\nn2,1\nn3,1\nn4,1\n")
    return one_fleet


def place(fleet, flags, check=True):
    command = f"scontrol show topology | backstay place --topology - {flags}"
    return fleet.sandbox.run("sh", "-c", command, check=check)


def nodes_placed(fleet, flags):
    """Where Slurm starts the job, which must be where the host list says."""
    said = fleet.scontrol("show", "hostnames", place(fleet, f"{flags} --format hostlist").stdout.strip())
    given = fleet.nodes_given(*place(fleet, f"{flags} --format sbatch").stdout.split())
    assert given == sorted(said.split())
    return given


def test_a_job_gets_the_fast_leaf_and_a_tolerant_one_the_slow_node(fleet):
    assert fleet.nodes_given("-N2") == ["n1", "n2"]
    assert nodes_placed(fleet, "--health health.csv --nodes 2") == ["n3", "n4"]
    fleet.sandbox.write("health.csv", "host,speed\nn[1-3],1\nn4,0.7\n")
    assert fleet.nodes_given("-N1") == ["n1"]
    assert nodes_placed(fleet, "--health health.csv --nodes 1 --tolerant") == ["n4"]


def test_ranks_follow_the_hostfile(fleet):
    def by_rank(*flags, **env):
        said = fleet.sandbox.run("srun", "-N3", "-n3", *flags, "-l", "printenv", "SLURMD_NODENAME", env=env)
        return [line.split()[1] for line in sorted(said.stdout.splitlines())]

    hosts = place(fleet, "--health health.csv --nodes 3 --format hostfile").stdout
    assert hosts.split() == ["n3", "n4", "n2"]
    assert by_rank(f"--nodelist={','.join(hosts.split())}") == ["n2", "n3", "n4"]
    hostfile = str(fleet.sandbox.write("hostfile", hosts))
    assert by_rank("--distribution=arbitrary", SLURM_HOSTFILE=hostfile) == hosts.split()


def test_ranks_follow_the_hostfile_within_a_batch_job(fleet):
    placing = "--health health.csv --nodes 3 --format"
    hosts = [host for host in place(fleet, f"{placing} hostfile").stdout.split() for _ in range(2)]
    hostfile = fleet.sandbox.write("hostfile", "\n".join(hosts) + "\n")
    step = f"SLURM_HOSTFILE={hostfile} srun -n6 --distribution=arbitrary -l printenv SLURMD_NODENAME | sort"
    flags = place(fleet, f"{placing} sbatch").stdout.split()
    fleet.sandbox.run("sbatch", "--wait", "--exclusive", "-oranks", *flags, "--wrap", step)
    assert fleet.sandbox.sh("cat ranks").split()[1::2] == hosts


def test_busy_and_drained_nodes_are_left_out(fleet):
    fleet.start("-wn3")  # on one core, so Slurm would let the next job share it
    assert nodes_placed(fleet, "--health health.csv --nodes 2") == ["n3", "n4"]
    asking = "--health health.csv --scheduler slurm --nodes 2"
    assert nodes_placed(fleet, asking) == ["n2", "n4"]
    fleet.drain("n4", "a fan")
    assert nodes_placed(fleet, asking) == ["n1", "n2"]
    refused = place(fleet, "--scheduler slurm --nodes 3 --format sbatch", check=False)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "busy" in refused.stderr and "drained" in refused.stderr


def test_health_comes_from_a_controller(fleet, tmp_path):
    # It only advises, so Slurm itself would still use the quarantined node.
    with Controller(
        tmp_path, {"scheduler": "slurm", "look_every": "500ms"}, sandbox=fleet.sandbox
    ) as controller:
        controller.enrol(*NODES)
        asking = f"--controller {controller.url} --nodes"
        controller.tell_speeds(n1=1.0, n2=1.0, n3=0.98, n4=0.98)
        controller.order("quarantine", "n1")
        assert fleet.nodes_given("-N2") == ["n1", "n2"]
        assert nodes_placed(fleet, f"{asking} 2") == ["n3", "n4"]
        assert "quarantined" in place(fleet, f"{asking} 4", check=False).stderr

        fleet.start("-wn3")
        wait_for(lambda: [node["busy"] for node in controller.nodes().values()] == [0, 0, 1, 0], "a look")
        fleet.sandbox.write("listed.csv", controller.backstay("node", "list", "--csv", check=False).stdout)
        assert nodes_placed(fleet, f"{asking} 2") == ["n2", "n4"]
        assert nodes_placed(fleet, "--health listed.csv --nodes 2") == ["n2", "n4"]


def test_the_next_job_avoids_a_node_that_is_back_from_a_fault(fleet, tmp_path):
    config = {"scheduler": "slurm", "enforce": True, "look_every": "500ms", "tests": {"bootstrap": False}}
    with Controller(tmp_path, config, sandbox=fleet.sandbox) as controller:
        controller.enrol(*NODES)
        controller.fail_and_return("n1")
        fleet.wait_until_idle()
        assert nodes_placed(fleet, f"--controller {controller.url} --nodes 2") == ["n3", "n4"]
        assert fleet.nodes_given("-N2") == ["n1", "n2"]
