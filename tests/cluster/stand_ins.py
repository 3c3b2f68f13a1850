"""What a GPU node would have and this machine lacks: a kernel log to our liking, and nvidia-smi."""

XID_79 = "NVRM: Xid (PCI:0000:3b:00): 79, pid=4242, name=python, GPU has fallen off the bus."


def make_tools(sandbox, node, kernel_line="eth0: renamed from veth1", **scripts):
    """Returns a folder for the front of the node's PATH."""
    usual = {
        "dmesg": "echo '2020-01-01T00:00:00,000000+00:00 from before the job'\n"
        f'echo "$(date -u +%FT%T,000000+00:00) {kernel_line}"',
        "journalctl": "echo 'No journal files were found.' >&2",
        "lspci": "echo '0000:00:00.0 Host bridge: Intel Corporation Device 09a2'",
        "nvidia-smi": "exit 127",
        "ipmitool": "exit 127",
    }
    for name, text in {**usual, **{name.replace("_", "-"): text for name, text in scripts.items()}}.items():
        sandbox.write(f"tools/{node}/{name}", f"#!/bin/sh\n{text}\n", 0o755)
    return sandbox.root / "tools" / node


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def reached(collection, way):
    return {host["host"]: host["reached"].get(way) for host in collection["hosts"]}
