"""A folder in which a block's commands run, with a fixture for each file that they name."""

import itertools
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from pages import BACKSTAY, REPOSITORY

FLEET = "tests/data/fleet-example"
CHECKPOINTS = "tests/data/checkpoints/format-1"
# By the name's last part.
COPIES = {
    r"logs|llama": f"{FLEET}/logs",
    r"inventory\.csv": f"{FLEET}/inventory.csv",
    r"syslog|kern\.log|answer\.txt|dmesg|journalctl": f"{FLEET}/logs/gpu-r003-n9/syslog",
    r"slurm-1234\.out": "tests/data/more-cases/offbus-srun-node-labels/logs/slurm-500950.out",
    r"1234": "tests/data/flight-recorder/lagging",
    r"digests": "tests/data/digests",
    r".*\.xml": "tests/data/health/gpu/nvidia-smi.xml",
    r"metrics\.txt": "tests/data/health/gpu/dcgm-exporter.prom",
    r"diag\.json": "tests/data/health/gpu/dcgmi-diag.json",
    r"topology\.conf|scontrol": "examples/placement/topology.conf",
    r"n1\.json": "tests/data/health/formats/recording-1.json",
    r"ibnetdiscover": "tests/data/recordings/fabric/ibnetdiscover.txt",
    r"kubectl": "tests/fuzz/seeds/topology/nodes.json",
    r"nvidia-smi|layout\.txt": "tests/fuzz/seeds/layout/matrix.txt",
    r"all_reduce.*\.log": "tests/fuzz/seeds/nccl-tests/run.txt",
    r"model\.pt": "tests/data/checkpoints/foreign/torch-2.16/plain.pt",
    r"ckpt|run7": CHECKPOINTS,
    r"step-4000": f"{CHECKPOINTS}/gen-000003/step-000000015",
    r"drills\.jsonl": "tests/data/chaos/history-1.jsonl",
    r"(kill-a-rank|drill)\.yaml": "examples/chaos/workload.yaml",
    r"[ab]\.yaml|now\.yaml|stricter\.yaml": "deploy/controller.yaml",
}
# Words that are no file's name, and what the fixtures have in their place.
STAND_INS = {
    "$(dmesg | grep -m1 'Machine Check')": "CPU 57: Machine Check Exception: 5 Bank 0: b200000000030005",
    "4000": "15",
}
OUTPUT_FLAGS = {"-o", "--out", "--html", "--junit", "--record"}


class Scratch:
    """Absolute paths and remotes are taken to lie in it. No program that reaches a host is on its PATH."""

    def __init__(self, root):
        self.root = root
        (root / "bin").mkdir()
        for name, path in {"python3": sys.executable, "cat": shutil.which("cat")}.items():
            (root / "bin" / name).symlink_to(Path(path).resolve())
        for folder in ["examples", "deploy"]:
            shutil.copytree(REPOSITORY / folder, root / folder)
        shutil.copytree(root / "examples/chaos/jobs", root / "jobs")
        own = ["HOME", "TMPDIR", "BACKSTAY_CHAOS_STATE"]
        self.env = {"PATH": str(root / "bin"), "BACKSTAY_CHAOS_ALLOW": str(root / "allow")}
        self.env |= {name: str(self.folder(f".{name}")) for name in own}

    def folder(self, name):
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return self.root / name

    def backstay(self, *words, folder=None, given=b""):
        return subprocess.run(
            [BACKSTAY, *words],
            cwd=folder or self.root,
            env=self.env,
            input=given,
            capture_output=True,
            timeout=120,
        )

    def run(self, shown):
        self.provide(self.root / shown.folder.lstrip("/"), shown)
        folder = self.folder(shown.folder.lstrip("/"))
        words = [self.inside(STAND_INS.get(word, word)) for word in shown.words]
        for before, word in itertools.pairwise(words):
            if before not in OUTPUT_FLAGS and re.fullmatch(r"[\w/][\w./*-]*", word):
                self.provide(folder / word, shown)
        if shown.piped_from:
            self.provide(self.root / shown.piped_from, shown)
        given = (self.root / shown.piped_from).read_bytes() if shown.piped_from else b""
        return self.backstay(*words, folder=folder, given=given)

    def inside(self, word):
        if re.match(r"\w+:[\w/]*/\w+$", word):
            return f"{self.root}/remote/replica"
        return f"{self.root}{word}" if word.startswith("/") else word

    def provide(self, path, shown):
        if path.exists() or (path.name == "trust" and is_first_init(shown.words)):
            return
        if path.is_relative_to(self.root / "tests"):
            copy(REPOSITORY / path.relative_to(self.root), path)
        elif "mnt" in path.relative_to(self.root).parts or (
            "failover" in shown.words and path.name == "run7"
        ):
            return  # the command makes it
        elif path.name in MAKERS:
            path.parent.mkdir(parents=True, exist_ok=True)
            MAKERS[path.name](self, path)
        elif sources := [source for name, source in COPIES.items() if re.fullmatch(name, path.name)]:
            copy(REPOSITORY / sources[0], path)


def is_first_init(words):
    return "init" in words and "--renew" not in words


def copy(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, path)


def written(text):
    return lambda scratch, path: path.write_text(text)


def make_replica(scratch, path):
    copy(REPOSITORY / CHECKPOINTS, scratch.root / "primary")
    scratch.backstay("checkpoint", "replicate", "primary", path, "--once").check_returncode()


def make_store(scratch, path):
    copy(REPOSITORY / "tests/data/controller/store-1.db", path / "controller.db")


def make_fleet_table(scratch, path):
    head, *rows = (REPOSITORY / FLEET / "inventory.csv").read_text().splitlines()
    path.write_text(f"{head},crashed\n" + "".join(f"{row},{'4.15.0' in row}\n" for row in rows))


def make_workbook(scratch, path):
    rows = [
        ["dead", "years", "batch", "cage", "slot"],
        *([i % 4 == 0, 3, i % 2, i % 3, i % 5] for i in range(60)),
    ]
    cells = ["".join(f'<c t="inlineStr"><is><t>{value}</t></is></c>' for value in row) for row in rows]
    sheet = "".join(f"<row>{row}</row>" for row in cells)
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("xl/workbook.xml", '<workbook><sheets><sheet name="gpus" id="1"/></sheets></workbook>')
        link = '<Relationship Id="1" Target="worksheets/sheet1.xml"/>'
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{link}</Relationships>")
        book.writestr("xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{sheet}</sheetData></worksheet>")


FAULTS = "".join(f"n{day},2026-03-{day:02}T10:00:00Z,2026-03-{day:02}T14:00:00Z\n" for day in range(1, 29))
MAKERS = {
    "trust": lambda scratch, path: scratch.backstay("controller", "init", "--trust", path, "--name", "head"),
    "replica": make_replica,
    "backstay-controller": make_store,
    "fleet.csv": make_fleet_table,
    "gpus.xlsx": make_workbook,
    "gpus.csv": written("host,gpu,speed\nn01,0,1\nn01,1,0.98\nn01,2,0.7\n"),
    "health.csv": written("host,state,speed\nn[01-16],healthy,0.98\n"),
    "health.yaml": written("expect: {gpus: 8}\n"),
    "faults.csv": written("host,start,end\n" + FAULTS),
    "weekly.yaml": written("name: weekly\nexperiments: [examples/chaos/workload.yaml]\n"),
}
