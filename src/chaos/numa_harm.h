#pragma once

#include <map>

#include "chaos/numa_machine.h"

// What the kernel shows of the harm that a crowded NUMA node does to some processes.
namespace backstay::chaos::numa {

using ByProcess = std::map<int, std::uint64_t>;

ByProcess cpu_ticks_of(const SystemFiles& files, const std::vector<int>& pids);
// How many of them have run in between.
std::uint64_t count_that_ran(const ByProcess& ticks_before, const ByProcess& ticks_now);

// Of any process, since the boot.
struct NodeMisses {
  std::uint64_t turned_away = 0;  // allocations that were meant for the node and went to another
  std::uint64_t read_again = 0;   // pages that it evicted and that were needed again

  bool operator==(const NodeMisses&) const = default;
};

struct Displacement {
  NodeMisses node;
  ByProcess pages_elsewhere;
  ByProcess major_faults;
};

[[nodiscard]] Result<NodeMisses> misses_of(const SystemFiles& files, std::uint64_t node);
// Walks all of their pages, which slows them.
[[nodiscard]] Result<Displacement> displacement_of(const SystemFiles& files, const std::vector<int>& pids,
                                                   std::uint64_t node);
// The node's counters do not say whose page it was, nor a process's why it went. So only what both show
// counts.
std::uint64_t pages_displaced(const Displacement& before, const Displacement& now);

}  // namespace backstay::chaos::numa
