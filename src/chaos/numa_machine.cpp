#include "chaos/numa_machine.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/process_files.h"

namespace backstay::chaos::numa {
namespace {

constexpr std::uint64_t kHighestNumber = 8191;
constexpr std::uint64_t kReserveBytes = 32 << 20;

Numbers nodes_that(const SystemFiles& files, std::string_view are) {
  return numbers_in(files.text(fmt::format("/sys/devices/system/node/{}", are)).value_or(""));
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

BytesByNode memory_of(const SystemFiles& files, const std::vector<int>& pids) {
  BytesByNode all;
  for (const int pid : pids) {
    const auto maps = process_file(files, pid, "numa_maps");
    for (const auto& [node, bytes] : health::numa::own_memory_in(maps)) all[node] += bytes;
  }
  return all;
}

}  // namespace backstay::chaos::numa
