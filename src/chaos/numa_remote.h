#pragma once

#include <cstdint>

#include "chaos/kind.h"

// Moves a job's pages to one NUMA node. Where each was is first written to a file in the scratch folder.
namespace backstay::chaos::numa {

// SCRATCH PROCESSES NODE. It never returns but with an error: it moves again what the kernel has moved back.
[[nodiscard]] Result<void> hold_pages_away(std::span<const std::string> arguments);
// SCRATCH NODE
[[nodiscard]] Result<void> return_pages(std::span<const std::string> arguments);
// As many as were found on that node after their move.
std::uint64_t pages_moved(const std::string& scratch);

}  // namespace backstay::chaos::numa
