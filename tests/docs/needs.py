"""Which commands may be run here. A command that is not listed may not, so a new one reaches nothing."""

SELF_CONTAINED = {
    *["--help", "--version", "correlate", "demo", "diagnose", "digest", "explain", "glyphs", "redact"],
    *["check", "checkpoint", "place", "plan", "probe", "topology"],
    *["controller backup", "controller init", "controller replay", "controller token"],
    *["chaos history", "chaos list", "chaos plan", "chaos run", "chaos suite"],
}
NEED_OF_COMMAND = {"collect": "a cluster", "run": "PyTorch", "chaos": "root"}
NEED_OF_WORD = {
    **dict.fromkeys(["--controller", "--listen"], "a server"),
    **dict.fromkeys(["--job", "--scheduler", "--ssh", "--launch", "--power-on", "--resume"], "a cluster"),
    **dict.fromkeys(["fault_trace.json", "gc_summary_loc.csv"], "public data"),
}
CAPTURES = {"--nvidia-smi", "--dcgm-exporter", "--dcgm-diag", "--kernel-log", "--root", "--replay"}


def need_of(shown):
    """What the command lacks here; empty if it can be run."""
    words = shown.words
    if not {words[0], " ".join(words[:2])} & SELF_CONTAINED:
        return NEED_OF_COMMAND.get(words[0], "a server")
    if needs := [NEED_OF_WORD[name] for word in words if (name := word.split("=")[0]) in NEED_OF_WORD]:
        return needs[0]
    if words[0] == "check" and not {*CAPTURES, "--list", "--nccl-version"} & set(words):
        return "a GPU node"
    if words[:2] == ("checkpoint", "replicate") and "--once" not in words:
        return "a server"
    return "a cluster" if acts_on_hosts(words) else ""


def acts_on_hosts(words):
    if words[0] == "probe":
        return not words[-1].endswith(".log")
    if words[0] == "chaos":
        return any(
            word.startswith(("deploy/", "examples/chaos-suites/slurm", "examples/chaos-suites/kub"))
            for word in words
        )
    return words[0] == "checkpoint" and "--hosts" in words
