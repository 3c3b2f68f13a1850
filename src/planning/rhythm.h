#pragma once

#include <algorithm>
#include <cstdint>

#include "planning/job_run.h"

namespace backstay::planning {

// Between two happenings a job only trains and pauses in turn, so its checkpoints are counted, not simulated.
class Rhythm {
 public:
  explicit Rhythm(const Response& response)
      : interval_s_(response.interval_s),
        period_s_(response.interval_s + response.job.pause_s),
        flush_s_(response.job.flush_s) {}

  // The work done so long after a start.
  double done_s(double since_s) const {
    if (since_s <= 0 || period_s_ == 0) return std::max(since_s, 0.0);
    const double periods = periods_in(since_s);
    return periods * interval_s_ + std::min(since_s - periods * period_s_, interval_s_);
  }

  // The part of it that is in a durable checkpoint.
  double saved_s(double since_s) const {
    const double durable_s = std::max(since_s - flush_s_, 0.0);
    return period_s_ == 0 ? durable_s : periods_in(durable_s) * interval_s_;
  }

 private:
  // Without SSE4.1 floor() is a call, and this is the simulation's inner loop.
  double periods_in(double time_s) const {
    const double periods = time_s / period_s_;
    return periods < 0x1p52 ? static_cast<double>(static_cast<std::int64_t>(periods)) : periods;
  }

  double interval_s_, period_s_, flush_s_;
};

}  // namespace backstay::planning
