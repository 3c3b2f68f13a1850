"""Drain3 as a baseline, and grouping accuracy on the labelled Loghub samples."""

import csv
import json
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig
from measure import BenchError, Row, run

# The accuracy to beat on each sample, whatever Drain3 gives in this run.
TARGETS = {"BGL": 0.969, "Thunderbird": 0.955, "HPC": 0.741}


def drain_settings() -> str:
    config = TemplateMinerConfig()
    return f"its defaults: depth {config.drain_depth}, similarity {config.drain_sim_th}, no masking"


def drain_groups(messages: list[str]) -> list[int]:
    miner = TemplateMiner(config=TemplateMinerConfig())
    return [miner.add_log_message(message)["cluster_id"] for message in messages]


def drain_row(logs: Path, sample_lines: int, events: int) -> Row:
    """Drain3 gets each message without its time and host, and reading the files is not timed."""
    messages: list[str] = []
    for path in sorted(logs.glob("*/syslog")):
        messages += (line.split(" ", 2)[2] for line in path.read_text().splitlines())
        if len(messages) >= sample_lines:
            break
    del messages[sample_lines:]
    start = time.perf_counter()
    drain_groups(messages)
    seconds = (time.perf_counter() - start) * events / len(messages)
    return Row("Drain3, templates only", f"{seconds:.1f} s, extrapolated from {len(messages):,} lines")


def partition(labels: Sequence[Hashable]) -> set[tuple[int, ...]]:
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, label in enumerate(labels):
        groups[label].append(index)
    return {tuple(group) for group in groups.values()}


def grouping_accuracy(found: Sequence[Hashable], true: Sequence[Hashable]) -> float:
    """The share of lines whose group has exactly the members of their true group."""
    return sum(map(len, partition(found) & partition(true))) / len(true)


def backstay_groups(backstay: str, messages: list[str], folder: Path) -> list[Hashable]:
    path = folder / "content.log"
    path.write_text("".join(f"{message}\n" for message in messages))
    records = map(json.loads, run([backstay, "glyphs", str(path), "--json"]).output.splitlines())
    templates = {record["line"]: record["template"] for record in records}
    # A line that gave no record is a group of its own.
    return [templates.get(line, line) for line in range(1, len(messages) + 1)]


def accuracy_rows(backstay: str, corpus: Path, folder: Path) -> list[Row]:
    rows = []
    for name, target in TARGETS.items():
        path = corpus / "logs" / "loghub" / f"{name}_2k.log_structured.csv"
        if not path.is_file():
            raise BenchError(f"{path}: not found; is BACKSTAY_CORPUS right?")
        with path.open(newline="") as file:
            records = list(csv.DictReader(file))
        messages = [record["Content"] for record in records]
        true = [record["EventId"] for record in records]
        ours = grouping_accuracy(backstay_groups(backstay, messages, folder), true)
        drain = grouping_accuracy(drain_groups(messages), true)
        measured = f"{ours:.3f} (Drain3 {drain:.3f})"
        rows.append(Row(f"grouping accuracy, {name}", measured, f"above {target}", ours > target))
    return rows
