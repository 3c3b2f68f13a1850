#include "chaos/numa_cpusets.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "chaos/action.h"
#include "chaos/process_ends.h"
#include "chaos/processes.h"
#include "os/cgroups.h"
#include "os/durable_file.h"
#include "os/files.h"
#include "os/numa_calls.h"

namespace backstay::chaos::numa {
namespace {

std::map<int, Numbers> affinities_under(const std::vector<Cpuset>& cpusets) {
  std::map<int, Numbers> affinities;
  for (const auto& cpuset : cpusets) {
    const auto listed = list_files(cpuset.folder).value_or(FileList{});
    for (const auto& path : listed.paths) {
      if (!path.ends_with("/tasks") && !path.ends_with("/cgroup.threads")) continue;
      const auto threads = read_file(path).value_or("");
      for (const auto line : split(threads, '\n')) {
        // One of another process namespace is listed as 0.
        const auto thread = static_cast<int>(parse_u64(line).value_or(0));
        if (thread == 0) continue;
        if (auto cpus = affinity_of(thread)) affinities[thread] = std::move(*cpus);
      }
    }
  }
  return affinities;
}

// Each line is "THREAD:START CPUS".
std::string affinities_text(const std::map<int, Numbers>& affinities) {
  std::string text;
  for (const auto& [thread, cpus] : affinities)
    text += fmt::format("{} {}\n", id_of_process(thread), list_of(cpus));
  return text;
}

// Of the threads that still run.
std::map<int, Numbers> affinities_in(const std::string& text) {
  std::map<int, Numbers> affinities;
  for (const auto line : split(text, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() != 2) continue;
    for (const int thread : still_running(words[0])) affinities[thread] = numbers_in(words[1]);
  }
  return affinities;
}

// What an earlier note has stands, since the threads may have lost it.
Result<std::map<int, Numbers>> affinities_to_keep(const std::vector<Cpuset>& cpusets,
                                                  const std::string& note) {
  if (!SystemFiles().exists(note)) return affinities_under(cpusets);
  auto affinities = read_file(note).map(affinities_in);
  if (affinities) affinities->merge(affinities_under(cpusets));
  return affinities;
}

Result<void> write_each_cpuset(const std::vector<Cpuset>& cpusets) {
  Result<void> written;
  for (const auto& cpuset : cpusets) {
    // It goes when its job ends.
    if (!is_folder(cpuset.folder)) continue;
    auto done = carry_out(write_op(cpuset.folder + "/cpuset.cpus", cpuset.cpus));
    if (written) written = std::move(done);
  }
  return written;
}

}  // namespace

Numbers all_cpus(const SystemFiles& files) {
  const auto folders = cgroups_of(files, "self", "cpuset");
  for (const auto* name : {"/cpuset.cpus.effective", "/cpuset.effective_cpus"}) {
    if (folders.empty()) break;
    if (const auto cpus = files.text(folders.back() + name)) return numbers_in(*cpus);
  }
  return numbers_in(files.text("/sys/devices/system/cpu/online").value_or(""));
}

std::vector<Cpuset> narrow_cpusets(const SystemFiles& files, const std::vector<int>& pids,
                                   const Numbers& all) {
  std::set<std::string> folders;
  for (const int pid : pids) {
    const auto chain = cgroups_of(files, std::to_string(pid), "cpuset");
    if (!chain.empty()) folders.insert(chain.begin(), chain.end() - 1);
  }
  std::vector<Cpuset> narrow;
  for (const auto& folder : folders) {
    // An empty one has what its parent has.
    const auto cpus = files.text(folder + "/cpuset.cpus").value_or("");
    if (!cpus.empty() && !std::ranges::includes(numbers_in(cpus), all)) narrow.push_back({folder, cpus});
  }
  return narrow;
}

std::vector<Cpuset> still_widened(const SystemFiles& files, std::vector<Cpuset> cpusets, const Numbers& all) {
  std::erase_if(cpusets, [&](const Cpuset& cpuset) {
    const auto now = files.text(cpuset.folder + "/cpuset.cpus");
    return now && numbers_in(*now) != numbers_in(cpuset.cpus + "," + list_of(all));
  });
  return cpusets;
}

Result<void> write_cpusets(const std::vector<Cpuset>& cpusets, const std::string& scratch) {
  const auto note = scratch + "/affinities";
  const auto affinities = affinities_to_keep(cpusets, note);
  if (!affinities) return fail(affinities.error());
  if (!affinities->empty()) {
    if (auto noted = write_durably(note, affinities_text(*affinities)); !noted) return noted;
  }
  const auto written = write_each_cpuset(cpusets);
  for (const auto& [thread, cpus] : *affinities) {
    // This fails only where its cpuset now has none of them, and then the cpuset is right.
    if (affinity_of(thread) != cpus) std::ignore = set_affinity(thread, cpus);
  }
  const auto removed = carry_out(remove_op(note));
  return written ? removed : written;
}

}  // namespace backstay::chaos::numa
