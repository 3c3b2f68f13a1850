#include "chaos/numa_pinning.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/processes.h"
#include "os/numa_calls.h"
#include "os/process_table.h"

namespace backstay::chaos::numa {
namespace {

std::vector<int> threads_of(int pid) {
  std::vector<int> ids;
  for (const auto& name : SystemFiles().list(fmt::format("/proc/{}/task", pid))) {
    if (const auto id = parse_u64(name)) ids.push_back(static_cast<int>(*id));
  }
  return ids;
}

std::vector<int> other_children(const std::vector<int>& pids) {
  std::vector<int> others;
  for (const ProcessEntry& one : process_table()) {
    if (std::ranges::count(pids, one.pid) == 0 && std::ranges::count(pids, one.parent) > 0)
      others.push_back(one.pid);
  }
  return others;
}

}  // namespace

Pinning read_pinning(std::string_view processes) {
  const SystemFiles files;
  Pinning pinning{.all = all_cpus(files), .others = other_children(still_running(processes))};
  pinning.cpusets = narrow_cpusets(files, still_running(processes), pinning.all);
  for (const auto process : split(processes, ',')) {
    for (const int pid : still_running(process)) {
      for (const int thread : threads_of(pid)) {
        if (const auto cpus = affinity_of(thread)) pinning.processes[std::string(process)][thread] = *cpus;
      }
    }
  }
  return pinning;
}

std::string pinning_text(const Pinning& pinning) {
  auto text = fmt::format("all {}\n", list_of(pinning.all));
  for (const int pid : pinning.others) text += fmt::format("other {}\n", pid);
  for (const auto& cpuset : pinning.cpusets)
    text += fmt::format("cpuset {} {}\n", cpuset.cpus, cpuset.folder);
  for (const auto& [process, threads] : pinning.processes) {
    for (const auto& [id, cpus] : threads)
      text += fmt::format("thread {} {} {}\n", list_of(cpus), process, id);
  }
  return text;
}

Pinning pinning_in(const std::string& text) {
  Pinning pinning;
  for (const auto line : split(text, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() == 2 && words[0] == "all") {
      pinning.all = numbers_in(words[1]);
    } else if (words.size() == 2) {
      pinning.others.push_back(static_cast<int>(parse_u64(words[1]).value_or(0)));
    } else if (words.size() > 2 && words[0] == "cpuset" && contains(line, "/")) {
      pinning.cpusets.push_back({std::string(line.substr(line.find('/'))), std::string(words[1])});
    } else if (words.size() == 4) {
      const auto id = static_cast<int>(parse_u64(words[3]).value_or(0));
      pinning.processes[std::string(words[2])][id] = numbers_in(words[1]);
    }
  }
  return pinning;
}

// The kernel does not say which thread started another, so a new one takes after its process's first thread,
// and a new process after its parent's.
std::vector<PinnedThread> threads_now(const Pinning& pinning) {
  std::map<int, ThreadCpus> known;
  std::vector<std::pair<int, Numbers>> queue;
  for (const auto& [process, threads] : pinning.processes) {
    for (const int pid : still_running(process)) {
      known[pid] = threads;
      queue.emplace_back(pid, threads.contains(pid) ? threads.at(pid) : threads.begin()->second);
    }
  }
  std::map<int, std::vector<int>> new_children;
  for (const ProcessEntry& one : process_table()) {
    if (!known.contains(one.pid)) new_children[one.parent].push_back(one.pid);
  }
  std::vector<PinnedThread> threads;
  while (!queue.empty()) {
    const auto [pid, cpus] = queue.back();
    queue.pop_back();
    for (const int id : threads_of(pid)) {
      const bool is_new = !known[pid].contains(id);
      threads.push_back({pid, id, is_new ? cpus : known[pid][id], is_new});
    }
    for (const int child : new_children[pid]) {
      if (std::ranges::count(pinning.others, child) == 0) queue.emplace_back(child, cpus);
    }
  }
  return threads;
}

}  // namespace backstay::chaos::numa
