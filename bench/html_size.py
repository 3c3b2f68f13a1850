"""Measures the size of the HTML report on synthetic storms."""

import sys
import tempfile
from pathlib import Path

from measure import Row, new_parser, report, run

LINES = 10  # of each host's syslog: the report cites only so many, and more would only take time


def size_row(backstay: str, hosts: int) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        run([backstay, "demo", "--nodes", str(hosts), "--lines", str(LINES), "--html", str(page)])
        return Row(f"the report on {hosts:,} hosts", f"{page.stat().st_size / 1000:,.0f} kB")


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=[90, 600, 6000, 20_000], help="of each fleet")
    options = parser.parse_args()
    return report(lambda: (size_row(options.backstay, hosts) for hosts in options.hosts))


if __name__ == "__main__":
    sys.exit(main())
