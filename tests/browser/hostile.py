"""A small storm whose logs, file names, host names and inventory all try to be markup."""

import csv

IN_LOG = "</code></title></svg><script>document.title='run'</script><img src=planted.png onerror=alert(1)>"
IN_FILE_NAME = "<img src=planted.png>.log"
IN_HOST = "\"><iframe src='planted.html'>$(id)"
IN_HEADING = "model<style>*{display:none}</style>"
IN_VALUE = "<!--&lt;\" onmouseover='alert(1)'"
IN_RACK = "</title><a href=planted.html>"


def write_hostile_fleet(folder):
    rows = [["host", "rack", IN_HEADING, "serial"], [IN_HOST, "R1", IN_VALUE, "1"]]
    for number in range(24):
        failed = number < 12
        lines = [f"2026-03-17T11:{minute}:00Z n{number} systemd[1]: Started a job." for minute in (10, 50)]
        if failed:
            lines.append(
                f"2026-03-17T12:00:0{number % 3}Z n{number} kernel: NVRM: Xid (PCI:0000:4c:00): 79, "
                f"name={IN_LOG}, GPU has fallen off the bus. \x1b[2J \u202e {'w' * 5000}"
            )
        path = folder / "logs" / f"n{number}" / IN_FILE_NAME
        path.parent.mkdir(parents=True)
        path.write_text("\n".join(lines) + "\n")
        rack = IN_RACK if number % 2 else "r" * 500
        rows.append([f"n{number}", rack, IN_VALUE if failed else "v" * 500, f"<b>{number}"])
    with open(folder / "inventory.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    return ["diagnose", folder / "logs", "--inventory", folder / "inventory.csv"]
