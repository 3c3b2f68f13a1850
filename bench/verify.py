"""Times `checkpoint verify` and `checkpoint export` from a cold page cache, beside dd."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import REPOSITORY, TORCH_PYTHON, Row, Run, forget_cached, new_parser, report, run

FORMATS = {"backstay": "our own", "dcp": "DCP", "torch.pt": "torch.save"}
REPEATS = 3


def write_samples(folder: Path, size_mib: int, *formats: str) -> None:
    run([TORCH_PYTHON, str(REPOSITORY / "bench/sample_checkpoints.py"), str(folder), str(size_mib), *formats])
    os.sync()


def fastest_cold(folder: Path, command: list[str]) -> Run:
    """What the command writes, it writes to `out` in the folder."""
    runs = []
    for _ in range(REPEATS):
        forget_cached(folder)
        runs.append(run(command))
        (folder / "out").unlink(missing_ok=True)
    return min(runs, key=lambda done: done.seconds)


def row_beside(what: str, ours: Run, dd: Run) -> Row:
    return Row(
        what, f"{ours.seconds:.2f} s, {ours.seconds / dd.seconds:.1f}x; {ours.peak_bytes / 1e6:.0f} MB"
    )


def measure_all(backstay: str, folder: Path, size_mib: int) -> Iterator[Row]:
    write_samples(folder, size_mib, *FORMATS)
    dd = ["dd", f"if={folder}/torch.pt", "iflag=direct"]
    read = fastest_cold(folder, [*dd, "bs=4M", "of=/dev/null"])
    yield Row(f"dd reads {size_mib:,} MiB", f"{read.seconds:.2f} s")
    for name, what in FORMATS.items():
        verified = fastest_cold(folder, [backstay, "checkpoint", "verify", str(folder / name)])
        yield row_beside(f"verify, {what}", verified, read)
    copied = fastest_cold(folder, [*dd, "bs=64M", "conv=fsync", f"of={folder}/out"])
    yield Row("dd copies and syncs it", f"{copied.seconds:.2f} s")
    export = [backstay, "checkpoint", "export", f"{folder}/backstay", "--out", f"{folder}/out"]
    yield row_beside("export", fastest_cold(folder, export), copied)


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("--size", type=int, default=1024, metavar="MIB", help="of each checkpoint")
    parser.add_argument("--folder", help="on the file system to measure, if not the temporary one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        return report(lambda: measure_all(options.backstay, Path(folder), options.size))


if __name__ == "__main__":
    sys.exit(main())
