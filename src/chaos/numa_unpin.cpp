#include "chaos/numa_unpin.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/numa_pinning.h"
#include "chaos/opt_in.h"
#include "chaos/process_files.h"
#include "chaos/processes.h"
#include "os/durable_file.h"
#include "os/files.h"
#include "os/numa_calls.h"

namespace backstay::chaos::numa {
namespace {

// Gives whether it changed any. A new thread that the job has pinned by itself stays so.
Result<bool> pin_once(const Pinning& pinning) {
  bool changed = false;
  for (const auto& thread : threads_now(pinning)) {
    const auto cpus = affinity_of(thread.id);
    if (!cpus || *cpus == thread.cpus || (thread.is_new && *cpus != pinning.all)) continue;
    // A cpuset that someone has narrowed since may allow only some of them, or none.
    if (auto set = set_affinity(thread.id, thread.cpus); !set) return fail(set.error());
    changed = changed || affinity_of(thread.id) != cpus;
  }
  return changed;
}

// Again and again, since a thread that is not yet pinned may start another.
Result<void> pin_all(const Pinning& pinning) {
  for (int tries = 0; tries < 20; ++tries) {
    const auto changed = pin_once(pinning);
    if (!changed) return fail(changed.error());
    if (!*changed) return {};
  }
  return fail("the job's threads do not keep the affinity that they had");
}

}  // namespace

Result<void> look_at_pinning(const Fault& fault, Survey& survey) {
  const auto job = find_workload(fault);
  if (!job) return fail(job.error());
  aim_at(*job, survey);
  const auto pinning = read_pinning(ids_of(*job));
  std::size_t pinned = 0;
  for (const auto& [process, threads] : pinning.processes) {
    for (const auto& [id, cpus] : threads) pinned += std::ranges::includes(cpus, pinning.all) ? 0U : 1U;
  }
  if (pinned == 0)
    return fail("the job is not pinned: each thread may run on all of CPUs {}", list_of(pinning.all));
  // A cpuset is the node's, and may hold other jobs.
  if (const auto allowed = check_node_opted_in(fault.kind); !allowed && !pinning.cpusets.empty())
    return fail("it would widen the cpuset {}, but {}", pinning.cpusets.front().folder,
                allowed.error().message);
  survey.notes.push_back(fmt::format("The job has {}.", counted(pinned, "pinned thread")));
  for (const auto& cpuset : pinning.cpusets) {
    survey.targets.push_back("cpuset " + cpuset.folder);
    survey.notes.push_back(fmt::format("The cpuset {} keeps it to CPUs {}.", cpuset.folder, cpuset.cpus));
  }
  survey.glyphs = {"numa.", "job.straggler"};
  return {};
}

Result<void> unpin(std::span<const std::string> arguments) {
  if (arguments.size() != 2) return fail("numa.unpin takes a folder and processes");
  const auto pinning = read_pinning(arguments[1]);
  if (auto noted = write_durably(arguments[0] + "/pinning", pinning_text(pinning)); !noted) return noted;
  auto wide = pinning.cpusets;
  for (auto& cpuset : wide) cpuset.cpus += "," + list_of(pinning.all);
  if (auto widened = write_cpusets(wide, arguments[0]); !widened) return widened;
  for (const auto& thread : threads_now(pinning)) {
    if (thread.is_new) continue;
    if (auto set = set_affinity(thread.id, pinning.all); !set) return fail(set.error());
  }
  return {};
}

Result<void> pin_again(std::span<const std::string> arguments) {
  if (arguments.size() != 1) return fail("numa.pin_again takes a folder");
  const auto path = arguments[0] + "/pinning";
  if (!SystemFiles().exists(path)) return {};
  auto pinning = read_file(path).map(pinning_in);
  if (!pinning) return fail(pinning.error());
  const auto pinned = pin_all(*pinning);
  // Version 1 wants a child narrowed before its parent.
  std::ranges::reverse(pinning->cpusets);
  const auto narrowed =
      write_cpusets(still_widened(SystemFiles(), pinning->cpusets, pinning->all), arguments[0]);
  return pinned ? narrowed : pinned;
}

Result<Hits> count_strays(const std::string& scratch) {
  return read_file(scratch + "/pinning").map(pinning_in).map([](const Pinning& pinning) {
    Hits hits{.of = "threads seen outside their CPUs"};
    for (const auto& thread : threads_now(pinning)) {
      if (thread.is_new && affinity_of(thread.id) != pinning.all) continue;
      const auto stat = process_file(SystemFiles(), thread.pid, fmt::format("task/{}/stat", thread.id));
      const auto cpu = stat_field(stat, StatField::kProcessor);
      if (cpu && !thread.cpus.contains(*cpu)) ++hits.count;
    }
    return hits;
  });
}

}  // namespace backstay::chaos::numa
