#include "chaos/numa_pinning.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/processes.h"
#include "os/numa_calls.h"

namespace backstay::chaos::numa {
namespace {

std::vector<int> ids_in(const std::string& folder) {
  std::vector<int> ids;
  for (const auto& name : SystemFiles().list(folder)) {
    if (const auto id = parse_u64(name)) ids.push_back(static_cast<int>(*id));
  }
  return ids;
}

std::vector<int> threads_of(int pid) { return ids_in(fmt::format("/proc/{}/task", pid)); }

std::optional<std::uint64_t> parent_of(int pid) {
  return stat_field(process_file(SystemFiles(), pid, "stat"), StatField::kParent);
}

std::vector<int> other_children(const std::vector<int>& pids) {
  auto others = ids_in("/proc");
  std::erase_if(others, [&](int pid) {
    const auto parent = static_cast<int>(parent_of(pid).value_or(0));
    return std::ranges::count(pids, pid) > 0 || std::ranges::count(pids, parent) == 0;
  });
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
  std::map<std::uint64_t, std::vector<int>> new_children;
  for (const int pid : ids_in("/proc")) {
    const auto parent = parent_of(pid);
    if (parent && !known.contains(pid)) new_children[*parent].push_back(pid);
  }
  std::vector<PinnedThread> threads;
  while (!queue.empty()) {
    const auto [pid, cpus] = queue.back();
    queue.pop_back();
    for (const int id : threads_of(pid)) {
      const bool is_new = !known[pid].contains(id);
      threads.push_back({pid, id, is_new ? cpus : known[pid][id], is_new});
    }
    for (const int child : new_children[static_cast<std::uint64_t>(pid)]) {
      if (std::ranges::count(pinning.others, child) == 0) queue.emplace_back(child, cpus);
    }
  }
  return threads;
}

}  // namespace backstay::chaos::numa
