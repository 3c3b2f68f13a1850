#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "planning/choices.h"
#include "planning/inputs.h"
#include "planning/simulation.h"

namespace backstay::planning {

// Each has all that the one before it has.
struct Tier {
  std::string_view name;  // for scripts
  std::string label;
  Response response;
  double cost = 0;  // of all that it has beyond the job's own GPUs
  Simulated simulated;
  double net = 0;  // what it saves, less what it costs, against the tier before

  double outage_recovery_s() const { return response.outages->closed_s + response.job.restart_s; }
};

struct Comparison {
  Simulated at_hand;    // the formula's own case: no wait for a node, and no outage
  Simulated shrinking;  // the first tier, but shrinking where that waits
  SpareChoice spares;
  std::array<Standby, 2> standbys;
  std::vector<Tier> tiers;
};

// The job as the formula sees it, at its best interval.
Response ideal_response(const PlanInputs& inputs);

Comparison compare_tiers(const PlanInputs& inputs, const Scenario& scenario);

}  // namespace backstay::planning
