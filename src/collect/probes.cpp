#include "collect/probes.h"

#include <fmt/format.h>

#include "base/hosts.h"
#include "logs/marker_entry.h"

namespace backstay {
namespace {

// A probe that is stuck in a driver cannot be killed or waited for. So the shell waits for a timer, which the
// probe stops if it ends; and its output passes through cat, which can always be killed.
constexpr std::string_view kFunctions = R"sh(
say() { printf '\n%s %.400s\n' "$mark" "$*"; }
has() { command -v "$1" >/dev/null 2>&1; }
as_root() {
  if [ "$sudo" = true ] && sudo -n -l "$@" >/dev/null 2>&1; then sudo -n "$@"; else "$@"; fi
}
probe() {
  name=$1
  shift
  say begin "$name"
  sleep "$limit" >/dev/null 2>&1 &
  timer=$!
  {
    errors=$("$@" 2>&1 >&3 3>&-)
    status=$?
    set -f
    say end "$status" $errors && kill "$timer"
  } 3>&1 2>/dev/null </dev/null | cat 2>/dev/null &
  relay=$!
  if wait "$timer" 2>/dev/null; then
    kill "$relay"
    trap 'kill -s KILL -- -$$' EXIT PIPE
    say timeout "$limit"
  else
    wait "$relay"
  fi
}
journal() {
  form=short-iso-precise
  case $(journalctl --version 2>/dev/null) in 'systemd 2'[012]?* | 'systemd 23'[0-3]*) form=short-iso ;; esac
  # The lines get the name that the host was asked by, as its other files have. Descriptor 4 carries the status.
  { code=$({ { as_root journalctl --no-pager --utc -o "$form" --since "@$since" "$@"; echo $? >&4; } |
    sed "s/^\([0-9][^ ]*\) [^ ]*/\1 $host/" >&5; } 4>&1); } 5>&1
  return "$code"
}
markers() {
  none=1
  for f in /var/lib/backstay-chaos/markers/*.json "${BACKSTAY_CHAOS_STATE:-${HOME:-}/.local/state/backstay/chaos/$(uname -n)}"/markers/*.json; do
    [ -f "$f" ] && "$1" "$f" && none=0
  done
  return "$none"
}
fact() { value=$(cat "$2" 2>/dev/null) && echo "$1 $value"; }
)sh";

constexpr std::string_view kFacts = R"sh(
  echo "kernel $(uname -r)"
  fact bios /sys/class/dmi/id/bios_version
  fact board /sys/class/dmi/id/board_name
  fact vendor /sys/class/dmi/id/sys_vendor
  fact model /sys/class/dmi/id/product_name
  fact microcode /sys/devices/system/cpu/cpu0/microcode/version
  fact driver /sys/module/nvidia/version || fact driver /sys/module/amdgpu/version
  for f in /sys/class/infiniband/*/fw_ver; do fact nic_firmware "$f"; done
  for f in /sys/class/drm/card*/device/vbios_version; do fact vbios "$f"; done
  true)sh";

constexpr std::string_view kSyslog = R"sh(
  for f in /var/log/syslog /var/log/messages /var/log/kern.log; do [ -f "$f" ] && break; done
  as_root tail -c 100000000 "$f")sh";

// Its owner may swap a dump for a link or a pipe once it has been found.
constexpr std::string_view kDumps = R"sh(
for f in /tmp/nccl_trace_rank_[0-9]*; do
  found=$(find "$f" -prune -type f -user "$owner" -newermt "@$since" ! -newermt "@$until" 2>/dev/null)
  [ -z "$found" ] || probe "${f##*/}" dd if="$f" iflag=nofollow,nonblock bs=64k status=none
done
)sh";

constexpr Probe kHostProbes[] = {
    {"dmesg", "dmesg.txt", "export TZ=UTC; as_root dmesg --time-format iso 2>/dev/null || as_root dmesg"},
    {"facts", "", kFacts},
    // Apart, so that a flood from some service cannot crowd out the kernel's last words before a reboot.
    {"kernel-journal", "journal-kernel.txt", "journal _TRANSPORT=kernel",
     "[ -d /run/systemd/journal ] && has journalctl"},
    {"lspci", "lspci.txt", "lspci -D -v -nn"},
    {"nvidia-smi", "nvidia-smi.txt", "nvidia-smi -q"},
    {"gpu-facts", "",
     "sed -n 's/^Model:/gpu_model /p; s/^Video BIOS:/vbios /p' /proc/driver/nvidia/gpus/*/information",
     "[ -d /proc/driver/nvidia/gpus ]"},
    {"journal", "journal.txt", R"(journal --until "@$until")"},
    {"syslog", "syslog.txt", kSyslog,
     "[ ! -d /var/log/journal ] && { [ -f /var/log/syslog ] || [ -f /var/log/messages ] || [ -f "
     "/var/log/kern.log ]; }"},
    {"fabric-manager", "fabricmanager.log", "as_root tail -c 20000000 /var/log/fabricmanager.log",
     "[ -f /var/log/fabricmanager.log ]"},
    {"agent", "agent-readings.jsonl", R"(as_root cat "${BACKSTAY_STATE:-/var/lib/backstay}"/recent/*.json)",
     R"(ls "${BACKSTAY_STATE:-/var/lib/backstay}"/recent/*.json >/dev/null 2>&1)"},
    {"markers", kMarkersFile, "markers cat", "markers true"},
    {"sel-time", "", "export TZ=UTC; as_root ipmitool sel time get", "has ipmitool"},
    {"sel", "sel.txt", "export TZ=UTC; as_root ipmitool sel elist"},
    {"bmc-facts", "", "as_root ipmitool mc info", "has ipmitool"},
};

constexpr Probe kFabricProbes[] = {
    {"iblinkinfo", "iblinkinfo.txt", "as_root iblinkinfo"},
    // It exits 1 when it finds errors. Without --skip-sl it needs a live subnet manager.
    {"ibqueryerrors", "ibqueryerrors.txt", "as_root ibqueryerrors --skip-sl --report-port", "", 1},
    {"opensm", "opensm.log", "as_root tail -c 100000000 /var/log/opensm.log", "[ -f /var/log/opensm.log ]"},
};

std::int64_t seconds_of(Duration duration) {
  return std::chrono::ceil<std::chrono::seconds>(duration).count();
}

}  // namespace

std::span<const Probe> host_probes() { return kHostProbes; }
std::span<const Probe> fabric_probes() { return kFabricProbes; }

std::string probe_script(std::span<const Probe> probes, const ProbeOptions& options, std::string_view mark) {
  // With no end given, the host's clock may be any way ahead of ours.
  const Time until = options.until.value_or(options.since + std::chrono::years(50));
  // In braces, so that the shell has read it all before anything else can read its input.
  std::string script =
      fmt::format("{{\nmark={} limit={} since={} until={} sudo={} owner={} host={}\n", mark,
                  seconds_of(options.probe_limit), seconds_of(options.since.time_since_epoch()),
                  seconds_of(until.time_since_epoch()), options.sudo, options.dumps_of.value_or(0),
                  is_host_name(options.host) ? options.host : "localhost");
  script += kFunctions;
  script += "say hello \"$(date '+%s.%N %z')\" \"$(cat /proc/uptime 2>/dev/null)\"\n";
  script += "export LC_ALL=C PATH=\"$PATH:/usr/local/sbin:/usr/sbin:/sbin\"\n";
  for (const Probe& probe : probes) {
    script += fmt::format("run() {{\n{}\n}}\nif {}; then probe {} run; fi\n", probe.command,
                          probe.condition.empty() ? "true" : probe.condition, probe.name);
  }
  if (options.dumps_of) script += kDumps;
  return script + "say done\n} </dev/null\n";
}

}  // namespace backstay
