#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "health/numa_pages.h"
#include "os/system_files.h"

// What the NUMA faults read of the machine.
namespace backstay::chaos::numa {

using health::numa::BytesByNode;
using Numbers = std::set<std::uint64_t>;  // of processors or of nodes

// "0-3,8", and back. What is no number or range is left out.
Numbers numbers_in(std::string_view list);
std::string list_of(const Numbers& numbers);
// The number that follows `label`, as in meminfo or vmstat.
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label);
// The list that follows `label` on its line, as in /proc/PID/status.
Numbers numbers_after(std::string_view text, std::string_view label);
// Of /proc/PID/stat. Each is its place, counted from the state.
enum class StatField : std::uint8_t { kMajorFaults = 9, kUserTicks = 11, kSystemTicks = 12, kProcessor = 36 };
std::optional<std::uint64_t> stat_field(std::string_view stat, StatField field);
// "1,024 MiB"
std::string mebibytes(std::uint64_t bytes);

std::string node_file(std::uint64_t node, std::string_view name);
// Those with both memory and processors. A GPU's or a CXL card's memory is no place for a job's.
Numbers full_nodes(const SystemFiles& files);
[[nodiscard]] Result<std::uint64_t> farthest_from(const SystemFiles& files, std::uint64_t node);
// What is free, or is page cache that nobody has mapped; less a reserve that keeps the OOM killer away.
[[nodiscard]] Result<std::uint64_t> spare_bytes(const SystemFiles& files, std::uint64_t node);

// Their anonymous and shared memory. A page counts once for each process that has it.
BytesByNode memory_of(const SystemFiles& files, const std::vector<int>& pids);

}  // namespace backstay::chaos::numa
