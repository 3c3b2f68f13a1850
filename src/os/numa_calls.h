#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "base/result.h"

namespace backstay {

std::size_t page_size_bytes();

// The NUMA node of each page of a process; negative where there is none, as for all once it has ended.
[[nodiscard]] Result<std::vector<int>> nodes_of_pages(int pid, std::span<const std::uintptr_t> pages);
// Moves those that can be moved; ask nodes_of_pages() which those were. Needs CAP_SYS_NICE.
[[nodiscard]] Result<void> move_pages_to(int pid, std::span<const std::uintptr_t> pages, int node);

// Nothing once the thread has ended.
std::optional<std::set<std::uint64_t>> affinity_of(int thread);
// To those that its cpuset allows. False if that is none of them, or if the thread has ended.
[[nodiscard]] Result<bool> set_affinity(int thread, const std::set<std::uint64_t>& cpus);

// Memory whose pages come from that node alone, as they are first written. It lasts as long as this process.
[[nodiscard]] Result<std::span<std::uint64_t>> map_on_node(std::size_t size_bytes, std::uint64_t node);

}  // namespace backstay
