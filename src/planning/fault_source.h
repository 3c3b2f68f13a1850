#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "planning/dice.h"
#include "planning/history_fit.h"
#include "records/fault_history.h"

namespace backstay::planning {

struct JobFault {
  double time_s = 0;
  double repair_s = 0;  // that its node is away
};

// Where the faults of one simulated job come from.
struct FaultSource {
  // Appends those before `end_s` in time order. Thread-safe.
  std::function<void(Dice& dice, double end_s, std::vector<JobFault>& faults)> draw;
  double faults_per_s = 0;
  double setup_faults = 0;  // the work of a draw however short, counted in faults
};

// Independent, at a steady rate, with exponential repairs.
FaultSource exponential_faults(double job_mtbf_s, double mean_repair_s);

FaultSource bursty_faults(const FailureProcess& process, std::size_t nodes);

// The real faults of `nodes` nodes, drawn at random from a fleet of `fleet`, from a random moment on. At its
// end the history starts over. A job larger than the fleet takes several copies of it, each at its own
// moment. Repairs are scaled to `mean_repair_s` if that is given, which it must be where the history has no
// ends.
FaultSource replayed_faults(const FaultHistory& history, std::size_t fleet, std::size_t nodes,
                            std::optional<double> mean_repair_s);

}  // namespace backstay::planning
