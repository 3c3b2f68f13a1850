#include "chaos/numa_machine.h"

#include <algorithm>

#include "base/text.h"

namespace backstay::chaos::numa {
namespace {

constexpr std::uint64_t kHighestNumber = 8191;
constexpr std::uint64_t kReserveBytes = 32 << 20;
constexpr std::size_t kMostFileBytes = 64 << 20;

Numbers nodes_that(const SystemFiles& files, std::string_view are) {
  return numbers_in(files.text(fmt::format("/sys/devices/system/node/{}", are)).value_or(""));
}

bool lists(std::string_view list, std::string_view name) {
  return std::ranges::count(split(list, ','), name) > 0;
}

// A controller that version 1 has is not in version 2, whose line names none.
std::optional<std::pair<bool, std::string>> cgroup_path_in(std::string_view text,
                                                           std::string_view controller) {
  std::optional<std::pair<bool, std::string>> found;
  for (const auto line : split(text, '\n')) {
    const auto parts = split(line, ':');
    if (parts.size() < 3) continue;
    const std::string path(line.substr(parts[0].size() + parts[1].size() + 2));
    if (lists(parts[1], controller)) return std::pair{false, path};
    if (parts[1].empty()) found = {true, path};
  }
  return found;
}

std::string cgroup_mount(const SystemFiles& files, bool is_unified, std::string_view controller) {
  const auto mounts = files.bytes("/proc/self/mounts", kMostFileBytes).value_or("");
  for (const auto line : split(mounts, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() < 4) continue;
    if (is_unified ? words[2] == "cgroup2" : words[2] == "cgroup" && lists(words[3], controller)) {
      return std::string(words[1]);
    }
  }
  return "";
}

}  // namespace

Numbers numbers_in(std::string_view list) {
  Numbers numbers;
  for (const auto range : split(trim(list), ',')) {
    const auto ends = split(range, '-');
    const auto first = parse_u64(ends.front());
    const auto last = parse_u64(ends.back());
    if (!first || !last) continue;
    for (auto number = *first; number <= std::min(*last, kHighestNumber); ++number) numbers.insert(number);
  }
  return numbers;
}

std::string list_of(const Numbers& numbers) {
  std::vector<std::string> ranges;
  for (const auto number : numbers) {
    if (!numbers.contains(number - 1)) {
      ranges.push_back(std::to_string(number));
    } else if (!numbers.contains(number + 1)) {
      ranges.back() += fmt::format("-{}", number);
    }
  }
  return join(ranges, ",");
}

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label) {
  const auto at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  const auto rest = trim_left(text.substr(at + label.size()));
  return parse_u64(rest.substr(0, rest.find_first_not_of("0123456789")));
}

Numbers numbers_after(std::string_view text, std::string_view label) {
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(label)) return numbers_in(line.substr(label.size()));
  }
  return {};
}

std::optional<std::uint64_t> stat_field(std::string_view stat, StatField field) {
  const auto fields = split(trim(stat.substr(stat.rfind(')') + 1)), ' ');
  const auto place = static_cast<std::size_t>(field);
  return place < fields.size() ? parse_u64(fields[place]) : std::nullopt;
}

std::string mebibytes(std::uint64_t bytes) { return with_commas(bytes >> 20U) + " MiB"; }

std::string node_file(std::uint64_t node, std::string_view name) {
  return fmt::format("/sys/devices/system/node/node{}/{}", node, name);
}

Numbers full_nodes(const SystemFiles& files) {
  auto nodes = nodes_that(files, "has_memory");
  const auto with_cpus = nodes_that(files, "has_cpu");
  std::erase_if(nodes, [&](std::uint64_t node) { return !with_cpus.contains(node); });
  return nodes;
}

Result<std::uint64_t> farthest_from(const SystemFiles& files, std::uint64_t node) {
  const auto text = files.text(node_file(node, "distance"));
  if (!text) return fail(text.error());
  // There is one for each node that is online, and their numbers may have gaps.
  const auto distances = split(*text, ' ');
  const auto full = full_nodes(files);
  std::optional<std::uint64_t> farthest;
  std::uint64_t greatest = 0;
  std::size_t place = 0;
  for (const auto other : nodes_that(files, "online")) {
    const auto distance = place < distances.size() ? parse_u64(distances[place++]).value_or(0) : 0;
    if (other == node || !full.contains(other) || distance <= greatest) continue;
    greatest = distance;
    farthest = other;
  }
  if (!farthest) return fail("there is no NUMA node with memory and processors other than {}", node);
  return *farthest;
}

Result<std::uint64_t> spare_bytes(const SystemFiles& files, std::uint64_t node) {
  const auto text = files.text(node_file(node, "meminfo"));
  if (!text) return fail(text.error());
  const auto kept_kb = files.count("/proc/sys/vm/min_free_kbytes");
  if (!kept_kb) return fail(kept_kb.error());
  const auto kb = [&](std::string_view label) { return number_after(*text, label).value_or(0); };
  const auto cache_kb = kb(" Active(file):") + kb(" Inactive(file):");
  const auto spare = (kb(" MemFree:") + cache_kb - std::min(cache_kb, kb(" Mapped:") + kb(" Dirty:"))) * 1024;
  return spare - std::min(spare, (*kept_kb * 1024) + kReserveBytes);
}

std::string process_file(const SystemFiles& files, int pid, std::string_view name) {
  return files.bytes(fmt::format("/proc/{}/{}", pid, name), kMostFileBytes).value_or("");
}

BytesByNode memory_of(const SystemFiles& files, const std::vector<int>& pids) {
  BytesByNode all;
  for (const int pid : pids) {
    const auto maps = process_file(files, pid, "numa_maps");
    for (const auto& [node, bytes] : health::numa::own_memory_in(maps)) all[node] += bytes;
  }
  return all;
}

std::vector<std::string> cgroups_of(const SystemFiles& files, std::string_view process,
                                    std::string_view controller) {
  const auto found =
      cgroup_path_in(files.text(fmt::format("/proc/{}/cgroup", process)).value_or(""), controller);
  if (!found || found->second.starts_with("/..")) return {};
  const auto root = cgroup_mount(files, found->first, controller);
  if (root.empty()) return {};
  std::vector<std::string> folders{root};
  for (const auto name : split(found->second, '/')) {
    if (!name.empty()) folders.push_back(fmt::format("{}/{}", folders.back(), name));
  }
  std::ranges::reverse(folders);
  return folders;
}

std::optional<std::uint64_t> cgroup_room_bytes(const SystemFiles& files) {
  std::optional<std::uint64_t> least;
  for (const auto& folder : cgroups_of(files, "self", "memory")) {
    for (const auto& [limit_name, used_name] : {std::pair{"/memory.max", "/memory.current"},
                                                {"/memory.limit_in_bytes", "/memory.usage_in_bytes"}}) {
      const auto limit = files.count(folder + limit_name);
      const auto used = files.count(folder + used_name);
      if (!limit || !used) continue;
      const auto room = *limit - std::min(*limit, *used);
      least = std::min(least.value_or(room), room);
    }
  }
  return least;
}

}  // namespace backstay::chaos::numa
