#pragma once

#include <cstdint>

#include "chaos/kind.h"

// The processes that take a NUMA node's memory, or its bandwidth. Each returns only with an error, and is the
// OOM killer's first choice.
namespace backstay::chaos::numa {

// SCRATCH NODE LEAVE_BYTES MOST_BYTES; 0 for no most.
[[nodiscard]] Result<void> fill_node(std::span<const std::string> arguments);
[[nodiscard]] Result<Hits> count_pushed_off(const std::string& scratch, std::uint64_t node);

// SCRATCH NODE FROM_NODE THREADS BYTES
[[nodiscard]] Result<void> load_link(std::span<const std::string> arguments);
Hits count_carried(const std::string& scratch);

}  // namespace backstay::chaos::numa
