#include <algorithm>

#include "base/text.h"
#include "chaos/rdma_entry_points.h"
#include "chaos/rdma_kinds.h"
#include "chaos/rdma_ports.h"
#include "chaos/tally.h"
#include "os/call_timer.h"
#include "os/file_status.h"
#include "os/interrupt.h"

namespace backstay::chaos::rdma {
namespace {

// For all of the job's processes together.
constexpr Duration kSearchLimit = std::chrono::seconds(8);

std::string lacking_for_probes() {
  if (!path_exists("/sys/bus/event_source/devices/uprobe")) return "needs a kernel with uprobes";
  const std::string lack = lacking(true, {});
  return lack.empty() ? lacking_ports() : lack;
}

// Each as "PID:START send MAPPING OFFSET".
Result<std::vector<std::string>> probes_for(const JobProcess& process, Duration limit) {
  std::set<int> descriptors;
  for (const std::string& number : descriptors_of(SystemFiles(), process.pid, kVerbsDevices))
    descriptors.insert(static_cast<int>(parse_u64(number).value_or(0)));
  const auto points = find_entry_points(process.pid, descriptors, limit);
  if (!points) return fail(points.error());
  if (points->empty()) return fail("found no context of libibverbs in the memory of process {}", process.pid);
  std::vector<std::string> probes;
  for (const EntryPoint& point : *points) {
    probes.push_back(fmt::format("{} {} {} {}", process.id, point.path == shim::Path::kSend ? "send" : "poll",
                                 point.mapping, point.offset));
  }
  return probes;
}

// A rank's data loaders inherit its devices and never use them.
std::vector<JobProcess> without_loaders(const std::vector<JobProcess>& users) {
  std::vector<JobProcess> kept = users;
  std::erase_if(kept, [&](const JobProcess& process) {
    const auto parent = std::ranges::find(users, process.parent, &JobProcess::pid);
    return parent != users.end() && parent->rank && parent->rank == process.rank;
  });
  return kept;
}

Result<void> look_for_entry_points(const Fault& fault, Survey& survey) {
  const auto users = find_verbs_users(fault);
  if (!users) return fail(users.error());
  const std::vector<JobProcess> processes = without_loaders(users->processes);
  std::vector<std::string> probes;
  for (const JobProcess& process : processes) {
    const auto own = probes_for(process, kSearchLimit / processes.size());
    if (!own) return fail(own.error());
    probes.push_back(join(*own, ","));
  }
  aim_at(processes, survey);
  survey.facts.known["probes"] = join(probes, ",");
  survey.components = components_of(users->ports);
  // It harms nothing, so its marker must excuse nothing. No finding has this name.
  survey.glyphs = {fault.kind};
  return {};
}

Result<void> attach_probes(std::string_view probes, CallTimer& sends, CallTimer& polls) {
  for (const auto probe : split(probes, ',')) {
    const auto words = split(probe, ' ');
    const auto offset = words.size() == 4 ? parse_u64(words[3]) : std::nullopt;
    if (!offset) return fail("expected a probe, found \"{}\"", probe);
    for (const int pid : still_running(words[0])) {
      CallTimer& timer = words[1] == "send" ? sends : polls;
      if (auto done = timer.attach(pid, fmt::format("/proc/{}/map_files/{}", pid, words[2]), *offset); !done)
        return done;
    }
  }
  return {};
}

std::string calls_text(const CallTotals& totals, std::string_view noun) {
  if (totals.calls == 0) return counted(0, noun);
  const double mean_us = static_cast<double>(totals.nanoseconds) / static_cast<double>(totals.calls) / 1000;
  return fmt::format("{} of {:.1f} us on average", counted(totals.calls, noun), mean_us);
}

// Empty polls are no hits: a job that hangs makes the most of them.
Result<Hits> count_calls(const CallTimer& send_timer, const CallTimer& poll_timer) {
  const auto sends = send_timer.totals();
  const auto polls = poll_timer.totals();
  if (!sends || !polls) return fail(sends ? polls.error() : sends.error());
  return Hits{.count = sends->calls + polls->returned,
              .of = "sends and completions observed",
              .detail = fmt::format("{}; {} from {}.", calls_text(*sends, "send"),
                                    counted(polls->returned, "completion"), calls_text(*polls, "poll"))};
}

Result<void> observe_calls(std::span<const std::string> arguments) {
  if (arguments.size() != 3) return fail("expected PROBES SCRATCH LENGTH");
  auto sends = CallTimer::create();
  auto polls = CallTimer::create();
  if (!sends || !polls) return fail(sends ? polls.error() : sends.error());
  return attach_probes(arguments[0], *sends, *polls).and_then([&] {
    const InterruptGuard guard;
    return keep_tally(arguments[1], argument_duration(arguments[2]),
                      [&] { return count_calls(*sends, *polls); });
  });
}

std::vector<Action> observing_actions(const Fault& fault, const Facts& facts) {
  return {{.says = "put eBPF probes on the verbs sends and polls of processes " + facts["processes"],
           .op = {"rdma.probe", {facts["probes"], facts.scratch(), duration_argument(fault.duration)}},
           .undo_says = "the kernel takes the probes out when the process that holds them ends",
           .in_background = true}};
}

}  // namespace

Family observing_kinds() {
  return {
      .kinds = {{.name = "rdma.observe",
                 .summary = "Count and time a job's RDMA sends and polls with eBPF",
                 .scope = FaultKind::Scope::kOwnCheck,
                 .caveat = "Each probed call traps into the kernel twice, which slows a job that sends small "
                           "messages, and is part of the times given.",
                 .needs_workload = true,
                 .obstacle = lacking_for_probes,
                 .look = look_for_entry_points,
                 .actions = observing_actions,
                 .hits = tallied_hits}},
      .ops = {{"rdma.probe", observe_calls}}};
}

}  // namespace backstay::chaos::rdma
