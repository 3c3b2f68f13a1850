#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "demo/log_files.h"
#include "demo/random.h"

namespace backstay::demo {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kKernelTag = "kernel: ";
constexpr std::string_view kHourlyJob = "CRON[%p]: (root) CMD (cd / && run-parts --report /etc/cron.hourly)";

constexpr auto kRoutine = std::to_array<std::string_view>({
    "slurmd[%p]: Launching batch job %j for UID %p",
    "slurmd[%p]: task/affinity: batch_bind: job %j CPU final HW mask for node: 0x%x",
    "slurmstepd[%p]: [%j.%d] done with job",
    "sshd[%p]: Accepted publickey for %w from %i port %p ssh2",
    "sshd[%p]: Received disconnect from %i port %p:11: disconnected by user",
    "sshd[%p]: pam_unix(sshd:session): session closed for user %w",
    "systemd[1]: Started session-%p.scope - Session %p of User deploy.",
    "systemd[1]: run-containerd-runc-k8s.io-%x%x.mount: Deactivated successfully.",
    "systemd[1]: Finished sysstat-collect.service - system activity accounting tool.",
    "systemd-logind[%n]: Removed session %p.",
    "systemd-networkd[%n]: cali%x: Gained carrier",
    "chronyd[%p]: Source %i replaced with %i (ntp.example.net)",
    "dhclient[%p]: DHCPACK of %i from %i (xid=0x%x)",
    "containerd[%p]: level=info msg=\"RemoveContainer for %x%x%x returns successfully\"",
    "containerd[%p]: level=info msg=\"shim disconnected\" id=%x%x namespace=k8s.io",
    "kubelet[%p]: \"SyncLoop ADD\" source=\"api\" pods=[\"training/%w\"]",
    "kubelet[%p]: \"Cleaned up orphaned pod volumes dir\" podUID=\"%u\"",
    "node_exporter[%p]: level=info msg=\"textfile refreshed\" file=%w.prom duration=0.%ns",
    "sudo[%p]: deploy : PWD=/home/deploy ; USER=root ; COMMAND=/usr/bin/du -s /scratch/%j",
    "automount[%p]: expired /home/%w",
    "kernel: br0: port %n(veth%x) entered disabled state",
    "kernel: veth%x: entered promiscuous mode",
    "kernel: eth0: renamed from tmp%x",
    "kernel: audit: type=1326 audit(%j.%n:%p): uid=%p pid=%p comm=\"%w\" syscall=%n",
    "kernel: XFS (loop%d): Mounting V5 Filesystem %u",
    "kernel: bash (%p): drop_caches: 3",
});

// Several mention MCE, AER or a TPM, as every healthy boot does.
constexpr auto kBoot = std::to_array<std::string_view>({
    "kernel: Command line: root=UUID=%u ro iommu=pt",
    "kernel: mce: CPU0: Thermal monitoring enabled (TM1)",
    "kernel: acpi PNP0A08:00: _OSC: platform does not support [SHPCHotplug AER]",
    "kernel: tpm_tis MSFT0101:00: 2.0 TPM (device-id 0x1D, rev-id 54)",
    "kernel: NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.90.07",
    "systemd[1]: Reached target multi-user.target - Multi-User System.",
});

// Routine lines keep clear of both ends of an uptime, where the machine is starting or stopping.
constexpr Duration kMargin = 20s;

struct Entry {
  Time time;
  std::string_view text;
  bool is_pattern = true;
};

class SyslogWriter {
 public:
  explicit SyslogWriter(const Machine& machine)
      : machine_(machine),
        random_(machine.seed),
        banner_(fmt::format("kernel: Linux version {} (buildd@builder) #1 SMP PREEMPT_DYNAMIC",
                            machine.kernel)) {}

  LogFile write(std::size_t lines) {
    for (const auto& uptime : machine_.uptimes) add_fixed_lines(uptime);
    while (entries_.size() < lines) add_routine_line();
    for (const auto& line : machine_.syslog) entries_.push_back({line.time, line.text, false});
    std::ranges::stable_sort(entries_, {}, &Entry::time);

    LogFile file{.name = "syslog", .events = entries_.size()};
    file.text.reserve(entries_.size() * 128);
    for (const auto& entry : entries_) append(file.text, entry);
    return file;
  }

 private:
  void add_fixed_lines(const Uptime& uptime) {
    if (uptime.boot >= machine_.syslog_start) add_boot(uptime.boot);
    const Time first = std::max(uptime.boot, machine_.syslog_start) + kMargin;
    for (Time hour = std::chrono::ceil<std::chrono::hours>(first); hour + kMargin < uptime.end; hour += 1h) {
      entries_.push_back({hour + random_.between(1s, 2s), kHourlyJob});
    }
    // A busy host is never quiet for long, however few of its lines were asked for.
    entries_.push_back({uptime.end - random_.between(kMargin, 60s), random_.pick(kRoutine)});
  }

  void add_boot(Time time) {
    entries_.push_back({time, banner_, false});
    for (const auto line : kBoot) {
      time += random_.between(50ms, 3s);
      entries_.push_back({time, line});
    }
  }

  void add_routine_line() {
    const Time time =
        machine_.syslog_start + random_.between(0s, machine_.uptimes.back().end - machine_.syslog_start);
    const auto& uptime = uptime_at(time);
    if (time < uptime.boot + kMargin || time > uptime.end - kMargin) return;
    entries_.push_back({time, random_.pick(kRoutine)});
  }

  // The last to begin by then.
  const Uptime& uptime_at(Time time) const {
    return *std::prev(std::ranges::upper_bound(machine_.uptimes, time, {}, &Uptime::boot));
  }

  void append(std::string& out, const Entry& entry) {
    append_header(out, entry.time);
    auto text = entry.text;
    if (text.starts_with(kKernelTag)) {
      append_kernel_tag(out, entry.time);
      text.remove_prefix(kKernelTag.size());
    }
    if (entry.is_pattern) {
      random_.fill(out, text);
    } else {
      out += text;
    }
    out += '\n';
  }

  void append_header(std::string& out, Time time) const {
    const Civil at = to_civil(time);
    std::array<char, 96> stamp{};
    out.append(stamp.data(),
               fmt::format_to(stamp.data(), FMT_COMPILE("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}+00:00 "),
                              at.year, at.month, at.day, at.hour, at.minute, at.second, at.microsecond));
    out += machine_.host;
    out += ' ';
  }

  void append_kernel_tag(std::string& out, Time time) const {
    const auto microseconds = (time - uptime_at(time).boot).count();
    std::array<char, 64> tag{};
    out.append(tag.data(), fmt::format_to(tag.data(), FMT_COMPILE("kernel: [{:5}.{:06}] "),
                                          microseconds / 1'000'000, microseconds % 1'000'000));
  }

  const Machine& machine_;
  Random random_;
  std::string banner_;
  std::vector<Entry> entries_;
};

}  // namespace

LogFile syslog_file(const Machine& machine, std::size_t lines) { return SyslogWriter(machine).write(lines); }

}  // namespace backstay::demo
