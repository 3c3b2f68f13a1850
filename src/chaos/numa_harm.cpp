#include "chaos/numa_harm.h"

#include <algorithm>

#include "chaos/process_files.h"
#include "os/numa_calls.h"

namespace backstay::chaos::numa {
namespace {

std::uint64_t rise_of(std::uint64_t before, std::uint64_t now) { return now - std::min(now, before); }

std::uint64_t total_rise(const ByProcess& before, const ByProcess& now) {
  std::uint64_t total = 0;
  for (const auto& [pid, count] : now) {
    if (before.contains(pid)) total += rise_of(before.at(pid), count);
  }
  return total;
}

std::optional<std::uint64_t> pages_off(const SystemFiles& files, int pid, std::uint64_t node) {
  const auto memory = memory_of(files, {pid});
  if (memory.empty()) return std::nullopt;
  std::uint64_t off_bytes = 0;
  for (const auto& [other, bytes] : memory) off_bytes += other == node ? 0 : bytes;
  return off_bytes / page_size_bytes();
}

}  // namespace

ByProcess cpu_ticks_of(const SystemFiles& files, const std::vector<int>& pids) {
  ByProcess ticks;
  for (const int pid : pids) {
    const auto stat = process_file(files, pid, "stat");
    const auto user = stat_field(stat, StatField::kUserTicks);
    const auto system = stat_field(stat, StatField::kSystemTicks);
    if (user && system) ticks[pid] = *user + *system;
  }
  return ticks;
}

std::uint64_t count_that_ran(const ByProcess& ticks_before, const ByProcess& ticks_now) {
  std::uint64_t count = 0;
  for (const auto& [pid, ticks] : ticks_now) {
    if (ticks_before.contains(pid) && ticks > ticks_before.at(pid)) ++count;
  }
  return count;
}

Result<NodeMisses> misses_of(const SystemFiles& files, std::uint64_t node) {
  const auto text = files.text(node_file(node, "vmstat"));
  if (!text) return fail(text.error());
  const auto foreign = number_after(*text, "numa_foreign ");
  if (!foreign) return fail("{} has no numa_foreign", node_file(node, "vmstat"));
  return NodeMisses{*foreign, number_after(*text, "workingset_refault_file ").value_or(0) +
                                  number_after(*text, "workingset_refault_anon ").value_or(0)};
}

Result<Displacement> displacement_of(const SystemFiles& files, const std::vector<int>& pids,
                                     std::uint64_t node) {
  const auto misses = misses_of(files, node);
  if (!misses) return fail(misses.error());
  Displacement found{.node = *misses};
  for (const int pid : pids) {
    if (const auto pages = pages_off(files, pid, node)) found.pages_elsewhere[pid] = *pages;
    if (const auto faults = stat_field(process_file(files, pid, "stat"), StatField::kMajorFaults))
      found.major_faults[pid] = *faults;
  }
  return found;
}

std::uint64_t pages_displaced(const Displacement& before, const Displacement& now) {
  return std::min(total_rise(before.pages_elsewhere, now.pages_elsewhere),
                  rise_of(before.node.turned_away, now.node.turned_away)) +
         std::min(total_rise(before.major_faults, now.major_faults),
                  rise_of(before.node.read_again, now.node.read_again));
}

}  // namespace backstay::chaos::numa
