#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/source.h"

namespace backstay {

// A remark from one failure of one job, and the global rank that made it where that is known.
struct RankRemark {
  const Remark* remark = nullptr;
  std::optional<std::uint32_t> rank;
  std::string_view file;  // where given, a gap among ranks that all report in one file counts as silence
};

// What is known of a job's ranks from elsewhere.
struct Roster {
  std::set<std::uint32_t> collected;  // whose output is among the logs, so that their silence counts
  std::optional<std::uint32_t> world_size;
};

// Why a collective did not finish, by the ranks' timeouts, counters and flight recorders.
struct Stall {
  enum class Kind {
    kUndecided,  // nothing singles out a rank
    kMismatch,   // ranks issued different collectives, which is a program's error
    kBehind,     // their own counters or dumps show that they never got there
    kAbsent,     // all others wait, and of these there is no word
    kStuckGpu,   // their CPUs went on enqueuing, but their GPUs stopped first
  };

  Kind kind = Kind::kUndecided;
  std::vector<std::uint32_t> suspects;  // ascending; none where the ranks differ but none is in the minority
  std::vector<std::uint32_t> waiting;   // ascending
  std::string finding;  // a clause: "rank 2 never joined all_reduce 15530, in which 3 ranks wait"
  std::vector<std::size_t> evidence;  // a few indexes into the remarks, the suspects' first
};

// Nothing if no rank is shown to be waiting. Gloo's dumps do not record failure, so theirs hold no error: ask
// even without one wherever there is a "job.flight.ended".
std::optional<Stall> find_stall(std::span<const RankRemark> remarks, const Roster& roster);

}  // namespace backstay
