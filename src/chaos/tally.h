#pragma once

#include <functional>
#include <string>

#include "chaos/kind.h"

// An op may run in another process than the one that counts hits, so it leaves its count in the scratch
// folder.
namespace backstay::chaos {

[[nodiscard]] Result<void> write_tally(const std::string& scratch, const Hits& hits);
[[nodiscard]] Result<void> write_tally(const std::string& scratch, std::uint64_t count,
                                       std::string_view detail = "");
// Writes what `count` gives five times a second, until the time is up or interrupted().
[[nodiscard]] Result<void> keep_tally(const std::string& scratch, Duration length,
                                      const std::function<Result<Hits>()>& count);

// Zero until one is written. `of` stands unless the tally says what it counts.
Hits read_tally(const Facts& facts, std::string_view of);
// As FaultKind::hits, for a tally that does.
[[nodiscard]] Result<Hits> tallied_hits(const Fault& fault, const Facts& facts);

}  // namespace backstay::chaos
