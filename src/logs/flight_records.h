#pragma once

#include <cstdint>
#include <string_view>

#include "logs/flight_dump.h"
#include "logs/reader.h"

namespace backstay {

// Where a rank stands in each of its groups. All have the values `group`, `members` (as compress_ranks()
// gives them), `world_size`, `enqueued` and, of the entry that they are about, `seq`, `op`, `call` and
// `timeout_ms`; `before` has the calls that led up to it, the latest first and parted by '|'.
//
// The oldest entry that never completed, with `state`, `first` if the rank has none older, and the `peer` of
// a send or receive.
inline constexpr std::string_view kFlightUnfinished = "job.flight.unfinished";
// The last of all of a Gloo rank's entries. It may have failed: only the other dumps can tell.
inline constexpr std::string_view kFlightEnded = "job.flight.ended";
// The last entry of a group in which nothing is left to do.
inline constexpr std::string_view kFlightIdle = "job.flight.idle";
// The rank began a dump, so it is not silent. No values.
inline constexpr std::string_view kFlightUnreadable = "job.flight.unreadable";

// `path` is that of a file that holds this dump alone, or else empty.
void emit_flight_dump(const FlightDump& dump, std::string_view path, std::uint64_t line,
                      const StreamContext& context);
void emit_unreadable_dump(std::string_view path, const StreamContext& context);

}  // namespace backstay
