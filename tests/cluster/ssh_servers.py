"""Real sshd, one for each node, which lets root in with one key."""

from sandbox import SYSTEM_PATH, address_of, wait_for


def ssh_config(sandbox):
    """Creates the keys on first use."""
    folder = sandbox.folder("ssh")
    if not (folder / "config").exists():
        for key in ["host", "user", "other"]:
            sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
        sandbox.write("ssh/known", "* " + (folder / "host.pub").read_text())
        sandbox.write("ssh/config", f"IdentityFile {folder}/user\nUserKnownHostsFile {folder}/known\n")
        sandbox.sh("mkdir -p /run/sshd")
    return folder / "config"


def sshd_command(sandbox, node, address, key="user"):
    """The node's stand-in tools come first on its PATH. It sees none of this machine's logs."""
    folder = ssh_config(sandbox).parent
    config = sandbox.write(
        f"ssh/{node}.conf",
        f"ListenAddress {address}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/{key}.pub\n"
        f"StrictModes no\nUsePAM no\nPidFile none\nPasswordAuthentication yes\n"
        "Subsystem sftp internal-sftp\n"
        f"SetEnv PATH={sandbox.root}/tools/{node}:{SYSTEM_PATH} HOME={sandbox.env['HOME']}\n",
    )
    script = f"hostname {node} && mount -t tmpfs none /var/log && exec /usr/sbin/sshd -D -e -f {config}"
    return ["unshare", "--uts", "--mount", "sh", "-c", script]


def start_sshd(sandbox, node, key="user"):
    sandbox.start(f"sshd-{node}", *sshd_command(sandbox, node, address_of(node), key))
    wait_for(lambda: sandbox.sh(f"ss -Hltn src {address_of(node)}:22"), f"sshd on {node}")
