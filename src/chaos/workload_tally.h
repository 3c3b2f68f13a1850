#pragma once

#include <span>
#include <string>

#include "chaos/kind.h"

namespace backstay::chaos {

// An op may run in another process than the one that counts hits, so it leaves its count in the scratch
// folder.
[[nodiscard]] Result<void> write_tally(const std::string& scratch, std::uint64_t count,
                                       std::string_view detail = "");
// Zero until one is written.
Hits read_tally(const Facts& facts, std::string of);

// An op's arguments come from a journal, which may be damaged.
[[nodiscard]] Result<void> need_op_arguments(std::span<const std::string> arguments, std::size_t count);
// A duration as an op's argument, and back.
std::string duration_argument(Duration duration);
Duration argument_duration(std::string_view argument);

}  // namespace backstay::chaos
