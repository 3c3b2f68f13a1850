#include "chaos/numa_unpin.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/numa_cpusets.h"
#include "chaos/opt_in.h"
#include "chaos/processes.h"
#include "os/durable_file.h"
#include "os/files.h"
#include "os/numa_calls.h"

namespace backstay::chaos::numa {
namespace {

// Places in /proc/PID/stat, counted from the state.
constexpr std::size_t kParentField = 1;
constexpr std::size_t kProcessorField = 36;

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

std::vector<int> ids_in(const std::string& folder) {
  std::vector<int> ids;
  for (const auto& name : SystemFiles().list(folder)) {
    if (const auto id = parse_u64(name)) ids.push_back(static_cast<int>(*id));
  }
  return ids;
}

std::vector<int> threads_of(int pid) { return ids_in(fmt::format("/proc/{}/task", pid)); }

std::optional<std::uint64_t> stat_field(const std::string& folder, std::size_t place) {
  const auto stat = SystemFiles().text(folder + "/stat").value_or("");
  const auto fields = split(trim(std::string_view(stat).substr(stat.rfind(')') + 1)), ' ');
  return place < fields.size() ? parse_u64(fields[place]) : std::nullopt;
}

std::vector<int> other_children(const std::vector<int>& pids) {
  auto others = ids_in("/proc");
  std::erase_if(others, [&](int pid) {
    const auto parent = static_cast<int>(stat_field(fmt::format("/proc/{}", pid), kParentField).value_or(0));
    return std::ranges::count(pids, pid) > 0 || std::ranges::count(pids, parent) == 0;
  });
  return others;
}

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
    } else if (words.size() > 2 && words[0] == "cpuset") {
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
    const auto parent = stat_field(fmt::format("/proc/{}", pid), kParentField);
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

// Gives whether it changed any. A new thread that the job has pinned by itself stays so.
Result<bool> pin_once(const Pinning& pinning) {
  bool changed = false;
  for (const auto& thread : threads_now(pinning)) {
    const auto cpus = affinity_of(thread.id);
    if (!cpus || *cpus == thread.cpus || (thread.is_new && *cpus != pinning.all)) continue;
    if (auto set = set_affinity(thread.id, thread.cpus); !set) return fail(set.error());
    changed = true;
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
  if (auto widened = write_cpusets(wide); !widened) return widened;
  for (const auto& thread : threads_now(pinning)) {
    if (thread.is_new) continue;
    if (auto set = set_affinity(thread.id, pinning.all); !set) return set;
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
  const auto narrowed = write_cpusets(still_widened(SystemFiles(), pinning->cpusets, pinning->all));
  return pinned ? narrowed : pinned;
}

Result<Hits> count_strays(const std::string& scratch) {
  return read_file(scratch + "/pinning").map(pinning_in).map([](const Pinning& pinning) {
    Hits hits{.of = "threads seen outside their CPUs"};
    for (const auto& thread : threads_now(pinning)) {
      if (thread.is_new && affinity_of(thread.id) != pinning.all) continue;
      const auto cpu = stat_field(fmt::format("/proc/{}/task/{}", thread.pid, thread.id), kProcessorField);
      if (cpu && !thread.cpus.contains(*cpu)) ++hits.count;
    }
    return hits;
  });
}

}  // namespace backstay::chaos::numa
