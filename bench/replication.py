"""Times `checkpoint replicate` and the fetch of `checkpoint failover`, beside copies that verify nothing.

The far end is a folder, and then a real sshd in a private network, which takes root.
"""

import contextlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import REPOSITORY, BenchError, Row, forget_cached, new_parser, report, run
from verify import write_samples

sys.path.append(str(REPOSITORY / "tests/cluster"))


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def copy_rows(
    what: str, source: Path, call: Callable[[list[str]], object], commands: dict[str, tuple[list[str], Path]]
) -> Iterator[Row]:
    """Each command comes with the folder that it fills. The first is the peer."""
    times = []
    for name, (command, filled) in commands.items():
        forget_cached(source.parent)
        start = time.perf_counter()
        call(command)
        os.sync()
        times.append(time.perf_counter() - start)
        if bytes_in(filled) < 0.9 * bytes_in(source):
            raise BenchError(f"{name} left no whole copy in {filled}")
        yield Row(f"{what}: {name}", f"{times[-1]:.1f} s, {times[-1] / times[0]:.1f}x")
    for _, filled in commands.values():
        shutil.rmtree(filled)


def commands_for(
    backstay: str, source: Path, peer: list[str], host: str = "", *flags: str
) -> dict[str, tuple[list[str], Path]]:
    plain, far, standby = (source.with_name(name) for name in ("plain", "far", "standby"))
    verb = [backstay, "checkpoint"]
    return {
        peer[0]: ([*peer, "-r", str(source), f"{host}{plain}"], plain),
        "replicate": ([*verb, "replicate", str(source), f"{host}{far}", "--once", *flags], far),
        "failover": ([*verb, "failover", f"{host}{far}", str(standby), *flags], standby),
    }


def why_no_ssh() -> str:
    """Empty if it can be had."""
    if os.geteuid() != 0:
        return "it takes root"
    path = f"{os.environ['PATH']}:/usr/sbin"
    absent = [program for program in ("ip", "rclone", "scp", "sshd") if not shutil.which(program, path=path)]
    return f"{absent[0]} is not installed; `make bench` installs it" if absent else ""


def ssh_rows(backstay: str, source: Path) -> Iterator[Row]:
    from sandbox import Sandbox
    from ssh_servers import ssh_config, start_sshd

    with contextlib.closing(Sandbox()) as box:
        box.env["RCLONE_CONFIG"] = str(box.write("rclone.conf", ""))
        start_sshd(box, "n1")
        config = str(ssh_config(box))
        commands = commands_for(backstay, source, ["scp", "-F", config], "root@n1:", "--ssh-config", config)
        yield from copy_rows("SSH", source, lambda command: box.run(*command), commands)


def measure_all(backstay: str, folder: Path, size_mib: int) -> Iterator[Row]:
    write_samples(folder, size_mib, "backstay")
    source = folder / "backstay"
    yield Row("a checkpoint of one part", f"{size_mib:,} MiB")
    yield from copy_rows("a folder", source, run, commands_for(backstay, source, ["cp"]))
    yield from [Row("SSH", f"not measured: {why}")] if (why := why_no_ssh()) else ssh_rows(backstay, source)


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("--size", type=int, default=1024, metavar="MIB", help="of the checkpoint")
    options = parser.parse_args()
    backstay = os.path.abspath(shutil.which(options.backstay) or options.backstay)
    with tempfile.TemporaryDirectory() as folder:
        return report(lambda: measure_all(backstay, Path(folder), options.size))


if __name__ == "__main__":
    sys.exit(main())
