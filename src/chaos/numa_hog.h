#pragma once

#include <cstdint>

#include "chaos/kind.h"

// The processes that take a NUMA node's memory, or its bandwidth. Each returns only with an error, and is the
// OOM killer's first choice. Each counts what it does to its victims, which are as ids_of() gives them.
namespace backstay::chaos::numa {

// SCRATCH VICTIMS NODE LEAVE_BYTES MOST_BYTES; 0 for no most.
[[nodiscard]] Result<void> fill_node(std::span<const std::string> arguments);
Hits count_pushed_off(const std::string& scratch, std::string_view node);

// SCRATCH VICTIMS NODE FROM_NODE THREADS BYTES
[[nodiscard]] Result<void> load_link(std::span<const std::string> arguments);
Hits count_loaded(const std::string& scratch, std::string_view node);

}  // namespace backstay::chaos::numa
