#pragma once

#include <string>
#include <vector>

#include "chaos/numa_machine.h"

// The cpuset cgroups, of version 1 or 2, that keep a job to some processors.
namespace backstay::chaos::numa {

struct Cpuset {
  std::string folder;
  std::string cpus;  // as its cpuset.cpus has them

  bool operator==(const Cpuset&) const = default;
};

// All that a process could have, were no cgroup below the root to confine it.
Numbers all_cpus(const SystemFiles& files);
// Those of these processes, and those above them, that lack some of `all`. Each comes after its parent.
std::vector<Cpuset> narrow_cpusets(const SystemFiles& files, const std::vector<int>& pids,
                                   const Numbers& all);
// Without those that someone else, such as the kubelet, has set since they were widened by `all`.
std::vector<Cpuset> still_widened(const SystemFiles& files, std::vector<Cpuset> cpusets, const Numbers& all);
// Writes them in order. That resets the affinity of every thread in and below them, so each is put back
// after. Meanwhile they are noted in `scratch`, and the next call puts back those of one that was cut short.
[[nodiscard]] Result<void> write_cpusets(const std::vector<Cpuset>& cpusets, const std::string& scratch);

}  // namespace backstay::chaos::numa
