#pragma once

#include <functional>
#include <string>

#include "chaos/kind.h"

// How an op that runs in the background tells its hits: by a file in the fault's scratch folder.
namespace backstay::chaos::rdma {

[[nodiscard]] Result<void> write_tally(const std::string& scratch, const Hits& hits);
// None before the first is written.
[[nodiscard]] Result<Hits> read_tally(const Fault& fault, const Facts& facts);
// Writes what `count` gives five times a second, until the time is up or a signal asks it to stop.
[[nodiscard]] Result<void> keep_tally(const std::string& scratch, Duration length,
                                      const std::function<Result<Hits>()>& count);

// For an op's arguments, without the rounding of format_duration().
std::string microseconds_text(Duration duration);
Duration microseconds_in(std::string_view text);

}  // namespace backstay::chaos::rdma
