#pragma once

#include "chaos/kind.h"

// Lets a job's threads run anywhere. What pinned them is first written to a file in the scratch folder.
namespace backstay::chaos::numa {

// Refuses a job that nothing pins.
[[nodiscard]] Result<void> look_at_pinning(const Fault& fault, Survey& survey);
// SCRATCH PROCESSES
[[nodiscard]] Result<void> unpin(std::span<const std::string> arguments);
// SCRATCH
[[nodiscard]] Result<void> pin_again(std::span<const std::string> arguments);
[[nodiscard]] Result<Hits> count_strays(const std::string& scratch);

}  // namespace backstay::chaos::numa
