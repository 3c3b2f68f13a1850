#pragma once

#include <map>

#include "chaos/numa_cpusets.h"

// What pins a job, and the note of it that the undo reads.
namespace backstay::chaos::numa {

using ThreadCpus = std::map<int, Numbers>;

// In the file: "all CPUS", "other PID", "cpuset CPUS FOLDER" and "thread CPUS PID:START THREAD".
struct Pinning {
  Numbers all;
  std::vector<int> others;  // children of its processes that are not of the workload, such as other ranks
  std::vector<Cpuset> cpusets;
  std::map<std::string, ThreadCpus> processes;
};

// A thread of the job as it is now, with what it had, or would have had if it was born since.
struct PinnedThread {
  int pid = 0;
  int id = 0;
  Numbers cpus;
  bool is_new = false;
};

// `processes` is as ids_of() gives it.
Pinning read_pinning(std::string_view processes);
std::string pinning_text(const Pinning& pinning);
Pinning pinning_in(const std::string& text);
std::vector<PinnedThread> threads_now(const Pinning& pinning);

}  // namespace backstay::chaos::numa
