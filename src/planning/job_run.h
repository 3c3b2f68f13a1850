#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "planning/formula.h"
#include "planning/timeline.h"

namespace backstay::planning {

// How a job meets what happens to it.
struct Response {
  static constexpr std::int64_t kEndlessSpares = std::numeric_limits<std::int64_t>::max() / 2;

  struct Shrinking {
    std::int64_t least_nodes = 1;
    std::int64_t step = 1;
  };
  struct Outages {
    double closed_s = 0;     // before the restart can begin
    double more_lost_s = 0;  // of saved work, which had not reached the second site
  };

  JobModel job;
  double interval_s = 0;
  std::int64_t nodes = 1;
  std::int64_t spares = kEndlessSpares;
  std::optional<Shrinking> shrinking;  // when out of spares; otherwise it waits
  double avoided_share = 0;            // of faults
  std::optional<double> drill_s;       // none if it holds no drills
  std::optional<Outages> outages;      // none if it is spared them
};

// One run. A stop is a fault that finds the job training; more faults before it trains again prolong that
// stop.
struct RunTally {
  double work_s = 0;  // that was kept, at full size
  double faults = 0;
  double stops = 0;
  double lost_s = 0;        // work thrown away at stops
  double recovering_s = 0;  // from stops until training again
};

// The job is training at time 0 with all its spares, and keeps what it has done at `end_s`.
RunTally run_job(const Response& response, std::span<const Happening> timeline, double end_s);

}  // namespace backstay::planning
