#pragma once

#include <optional>
#include <vector>

#include "planning/job_run.h"
#include "planning/timeline.h"

namespace backstay::planning {

// Of one figure over the runs.
struct Spread {
  double mean = 0;
  double standard_error = 0;  // of the mean
  double p5 = 0, median = 0, p95 = 0;
};

struct Simulated {
  Spread goodput;
  Spread faults;
  // Means for one stop; none if no run had any.
  std::optional<double> work_lost_s, recovery_s;
};

// One result for each response.
std::vector<Simulated> simulate(const Scenario& scenario, const std::vector<Response>& responses);

// The mean goodput with 0, 1, 2... spares, up to the most that any run uses.
std::vector<double> goodput_by_spares(const Scenario& scenario, const Response& response);

}  // namespace backstay::planning
