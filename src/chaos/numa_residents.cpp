#include "chaos/numa_residents.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/process_ends.h"
#include "chaos/process_files.h"
#include "os/process_table.h"

namespace backstay::chaos::numa {
namespace {

constexpr std::size_t kMostNamed = 3;
// The kernel walks the pages of each mapping that is read, and the policy is on the first line.
constexpr std::size_t kPolicyBytes = 512;

// This process and what it runs under.
std::set<int> own_lineage() {
  std::set<int> pids;
  auto entry = process_entry(own_process_id());
  while (entry && pids.insert(entry->pid).second) entry = process_entry(entry->parent);
  return pids;
}

bool is_resident(const SystemFiles& files, int pid, std::uint64_t node, const Numbers& cpus) {
  const auto status = process_file(files, pid, "status");
  // A kernel thread has no memory of its own.
  if (!contains(status, "\nVmSize:")) return false;
  const auto maps = files.bytes(fmt::format("/proc/{}/numa_maps", pid), kPolicyBytes).value_or("");
  return is_confined(status, maps, node, cpus) &&
         !contains(process_file(files, pid, "environ"), fmt::format("{}=1", kOwnHelperVariable));
}

std::vector<JobProcess> other_residents(const std::vector<JobProcess>& job, std::uint64_t node,
                                        const Numbers& cpus) {
  const SystemFiles files;
  auto known = own_lineage();
  for (const JobProcess& process : job) known.insert(process.pid);
  std::vector<JobProcess> others;
  for (const ProcessEntry& entry : process_table()) {
    if (known.contains(entry.pid) || !is_resident(files, entry.pid, node, cpus)) continue;
    others.push_back({.pid = entry.pid,
                      .id = id_of_process(entry.pid),
                      .command = std::string(trim(process_file(files, entry.pid, "comm")))});
  }
  return others;
}

std::string note_of_others(const std::vector<JobProcess>& others, std::uint64_t node) {
  std::vector<std::string> names;
  for (const JobProcess& process : std::span(others).first(std::min(others.size(), kMostNamed)))
    names.push_back(fmt::format("{} ({})", process.pid, process.command));
  const auto more = others.size() > kMostNamed ? fmt::format(" and {} more", others.size() - kMostNamed) : "";
  return fmt::format("It also strikes the processes that are confined to NUMA node {}: {}{}.", node,
                     join(names, ", "), more);
}

// Nearly every process has a stray page on each node.
bool depends_on(int pid, std::uint64_t node) {
  auto memory = memory_of(SystemFiles(), {pid});
  std::uint64_t all_bytes = 0;
  for (const auto& [one, bytes] : memory) all_bytes += bytes;
  return all_bytes > 0 && memory[node] >= all_bytes / 10;
}

}  // namespace

bool is_confined(std::string_view status, std::string_view maps, std::uint64_t node, const Numbers& cpus) {
  const auto allowed = numbers_after(status, "Cpus_allowed_list:");
  const auto policy = health::numa::policy_in(maps);
  return (!allowed.empty() && std::ranges::includes(cpus, allowed)) ||
         numbers_after(status, "Mems_allowed_list:") == Numbers{node} ||
         policy.ends_with(fmt::format(":{}", node));
}

Result<void> survey_residents(const std::vector<JobProcess>& job, std::uint64_t node, Survey& survey) {
  const auto cpus = SystemFiles().text(node_file(node, "cpulist"));
  if (!cpus) return fail(cpus.error());
  const auto others = other_residents(job, node, numbers_in(*cpus));
  survey.processes = job.size() + others.size();
  if (!others.empty()) survey.notes.push_back(note_of_others(others, node));
  auto victims = job.empty() ? others : job;
  std::erase_if(victims, [&](const JobProcess& process) { return !depends_on(process.pid, node); });
  survey.facts.known["victims"] = ids_of(victims);
  if (victims.empty())
    survey.notes.push_back(fmt::format(
        "No job is seen to have a tenth of its memory on NUMA node {}, so there can be no hit.", node));
  return {};
}

}  // namespace backstay::chaos::numa
