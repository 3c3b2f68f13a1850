"""Measures how far digests reduce logs, and their merge for a very large fleet.

The fleet is synthetic, and its logs are short, so that it fits on a disk. Exits 1 if the merged answer is not
that of the logs.
"""

import sys
import tempfile
from pathlib import Path

from measure import Row, Run, new_parser, progress, report, run

MB = 1_000_000
PARTS = 16
SAMPLED_HOSTS = 100


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def cost(done: Run) -> str:
    return f"{done.seconds:.2f} s, {done.peak_bytes / MB:,.0f} MB"


def reduction_row(what: str, logs_bytes: int, digests_bytes: int) -> Row:
    sizes = f"{logs_bytes / MB:,.1f} MB to {digests_bytes / MB:,.2f} MB"
    return Row(what, f"{sizes}, {logs_bytes / digests_bytes:,.0f}x")


def per_host_row(backstay: str, fleet: Path, what: str) -> Row:
    """Each digest then pays for its own glyphs and its own shapes."""
    hosts = sorted((fleet / "logs").iterdir())
    sample = hosts[:: max(len(hosts) // SAMPLED_HOSTS, 1)]
    digests = sum(len(run([backstay, "digest", str(host), "--out", "-"]).output) for host in sample)
    return reduction_row(f"{what}, one for each of {len(sample)} hosts", sum(map(size_of, sample)), digests)


def digest_rows(backstay: str, fleet: Path, what: str) -> list[Row]:
    progress(f"digesting in {PARTS} parts")
    logs, digests = fleet / "logs", fleet / "digests"
    for part in range(PARTS):
        run([backstay, "digest", str(logs), "--part", f"{part}/{PARTS}", "--out", f"{digests}/{part}.digest"])
    flags = ["--inventory", str(fleet / "inventory.csv"), "--json"]
    raw = run([backstay, "diagnose", str(logs), *flags])
    merged = run([backstay, "diagnose", str(digests), *flags])
    same = raw.output == merged.output
    return [
        reduction_row(f"{what}, in {PARTS} parts", size_of(logs), size_of(digests)),
        per_host_row(backstay, fleet, what),
        Row("  diagnosis from the logs", cost(raw)),
        Row("  from the digests", f"{cost(merged)}, {'same' if same else 'different'} output", "same", same),
    ]


def large_fleet_rows(backstay: str, folder: Path, hosts: int, lines: int) -> list[Row]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        progress(f"writing {hosts:,} hosts of {lines:,} lines")
        fleet = Path(scratch) / "fleet"
        size = ["--nodes", str(hosts), "--lines", str(lines)]
        run([backstay, "demo", *size, "--out", str(fleet), "--write-only"])
        return digest_rows(backstay, fleet, f"digests of {hosts:,} hosts")


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument(
        "--dir", type=Path, default=Path("build/bench"), help="where the fleet lies meanwhile"
    )
    parser.add_argument("--hosts", type=int, default=100_000, help="hosts in the fleet")
    parser.add_argument("--lines", type=int, default=100, help="syslog lines for each host")
    options = parser.parse_args()

    def measure_all() -> list[Row]:
        options.dir.mkdir(parents=True, exist_ok=True)
        return large_fleet_rows(options.backstay, options.dir, options.hosts, options.lines)

    return report(measure_all)


if __name__ == "__main__":
    sys.exit(main())
