"""What may explain a slow rank: its GPU beside the node's others, its placement, and the node's findings."""

from __future__ import annotations

import contextlib
import statistics
import tempfile
from pathlib import Path
from typing import Any

from . import numa
from .node_check import check, parsed

# Names of src/gpu/keys.h.
_NUMBERS = (
    "index",
    "sm_clock_mhz",
    "max_sm_clock_mhz",
    "temperature_c",
    "power_w",
    "power_limit_w",
    "pcie_width",
    "max_pcie_width",
    "pcie_generation",
    "max_pcie_generation",
)
# NVML's bits, by the names that the agent's metrics give them. Being idle, the first, is no throttling.
_THROTTLES = {
    0x2: "application_clocks",
    0x4: "power_cap",
    0x8: "hardware_slowdown",
    0x10: "sync_boost",
    0x20: "software_thermal",
    0x40: "hardware_thermal",
    0x80: "power_brake",
}
_MOST_FINDINGS_TOLD = 3


def surroundings(program: str, pid: int, gpu_uuid: str | None, root: Path = Path("/")) -> dict[str, Any]:
    """Of a worker, as JSON can hold it. With no UUID, its GPU is the one that the driver shows it on."""
    findings, readings = _read_node(program)
    gpus = _of_kind(readings, "gpu") or _of_kind(readings, "dcgm_gpu")
    own = _gpu_named(gpus, gpu_uuid) or _gpu_used(readings, pid)
    findings.sort(key=lambda finding: finding.get("status") == "unknown")  # only the first few are told
    cores = numa.allowed_cores(root, pid)
    return {
        "cores": numa.spelt(cores),
        "numa_nodes": sorted(node for node, its in numa.cores_by_node(root).items() if its & cores),
        "gpu": _gpu(own, gpus, readings) if own in gpus else None,
        "findings": [
            {key: finding.get(key) for key in ("name", "component", "status", "detail")}
            for finding in findings
            if finding.get("status") not in ("healthy", "skipped")
            and (own not in gpus or finding.get("component") not in gpus.keys() - {own})
        ],
    }


def _read_node(program: str) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    findings: list[dict[str, Any]] = []
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(prefix="backstay-") as folder:
        recording = Path(folder, "readings.json")
        findings = check(program, "--only", "gpu.,numa.,ib.", "--record", str(recording))
        return findings, parsed(recording.read_text(errors="replace")).get("readings", [])
    return findings, []


def _of_kind(readings: list[dict[str, Any]], kind: str) -> dict[str, dict[str, str]]:
    return {reading["id"]: reading.get("values", {}) for reading in readings if reading["kind"] == kind}


def _gpu_named(gpus: dict[str, dict[str, str]], uuid: str | None) -> str:
    """PyTorch leaves out the "GPU-" or "MIG-" before a UUID."""
    names = {gpu: values.get("uuid", "") + values.get("mig_uuids", "") for gpu, values in gpus.items()}
    return next((gpu for gpu, name in names.items() if uuid and uuid.lower() in name.lower()), "")


def _gpu_used(readings: list[dict[str, Any]], pid: int) -> str:
    processes = _of_kind(readings, "gpu_process").values()
    used = [process.get("gpu", "") for process in processes if process.get("pid") == str(pid)]
    return used[0] if len(used) == 1 else ""


def _gpu(own: str, gpus: dict[str, dict[str, str]], readings: list[dict[str, Any]]) -> dict[str, Any]:
    values = gpus[own]
    # An idle GPU's clock is no measure.
    busy = [other for gpu, other in gpus.items() if gpu != own and not _reasons(other) & 1]
    clocks = [clock for other in busy if (clock := _number(other, "sm_clock_mhz")) is not None]
    return {
        "pci": own,
        "uuid": values.get("uuid"),
        **{name: _number(values, name) for name in _NUMBERS},
        "neighbours_sm_clock_mhz": statistics.median(clocks) if clocks else None,
        "throttled_by": [name for bit, name in _THROTTLES.items() if _reasons(values) & bit],
        "nvlinks_down": values.get("nvlinks_down"),
        "numa_node": _number(_of_kind(readings, "numa_gpu").get(own, {}), "node"),
    }


def _reasons(values: dict[str, str]) -> int:
    return int(_number(values, "clock_reasons") or 0)


def _number(values: dict[str, str], name: str) -> float | None:
    try:
        number = float(values[name])
    except (KeyError, ValueError):
        return None
    return int(number) if number.is_integer() else number


def describe(surroundings: dict[str, Any]) -> str:
    """In at most two sentences; empty if nothing could be read."""
    gpu = surroundings.get("gpu") or {}
    findings = [
        f"{each['name']} is {each['status']}: {each['detail']}" for each in surroundings.get("findings", [])
    ]
    if (more := len(findings) - _MOST_FINDINGS_TOLD) > 0:
        findings[_MOST_FINDINGS_TOLD:] = [f"and {more} more"]
    rest = "; ".join(filter(None, [_placement_in_words(surroundings, gpu), *findings]))
    return " ".join(f"{sentence}." for sentence in (_gpu_in_words(gpu), rest) if sentence)


def _gpu_in_words(gpu: dict[str, Any]) -> str:
    if not gpu:
        return ""
    known = {name: value for name, value in gpu.items() if value is not None}

    def told(*forms: str) -> str:
        """In the first form whose values are all known."""
        for form in forms:
            with contextlib.suppress(KeyError):
                return form.format_map(known)
        return ""

    throttles = " and ".join(gpu["throttled_by"]).replace("_", " ")
    parts = [
        told("{sm_clock_mhz} of {max_sm_clock_mhz} MHz", "{sm_clock_mhz} MHz")
        + told(" (its neighbours {neighbours_sm_clock_mhz:.0f} MHz)"),
        throttles and f"throttled by {throttles}",
        told("{temperature_c} C"),
        told("{power_w:.0f} of {power_limit_w:.0f} W", "{power_w:.0f} W"),
        told("PCIe x{pcie_width} of x{max_pcie_width}", "PCIe x{pcie_width}"),
        told("PCIe generation {pcie_generation} of {max_pcie_generation}"),
        told("NVLinks down: {nvlinks_down}"),
    ]
    name = told("GPU {index} ({pci})", "GPU {pci}")
    return f"{name}: {', '.join(part.strip() for part in parts if part) or 'no readings'}"


def _placement_in_words(surroundings: dict[str, Any], gpu: dict[str, Any]) -> str:
    if not surroundings.get("cores"):
        return ""
    words = f"The process may use cores {surroundings['cores']}"
    if nodes := surroundings.get("numa_nodes"):
        words += f", on NUMA node{'s' if len(nodes) > 1 else ''} {numa.spelt(nodes)}"
    if gpu.get("numa_node") is not None:
        words += f", and its GPU is on node {gpu['numa_node']}"
    return words
