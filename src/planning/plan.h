#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "planning/backtest.h"
#include "planning/inputs.h"
#include "planning/tiers.h"

namespace backstay::planning {

// A plan whose best goodput is less is refused.
inline constexpr double kLeastGoodput = 0.01;

struct HistoryFindings {
  Simulated fitted, replayed;  // with a node always at hand
  std::optional<Backtest> halves;
};

struct Plan {
  PlanInputs inputs;

  // By the formula alone.
  double interval_s = 0;
  double goodput = 0;
  double expected_failures = 0;

  // What was simulated, which may be less than the inputs ask for.
  FailureModel failures = FailureModel::kBursts;
  std::size_t runs = 0;
  double simulated_s = 0;

  Comparison comparison;
  std::optional<HistoryFindings> history;
  std::vector<std::string> warnings;

  // Against waiting, both with no spares.
  double shrinking_gains() const {
    return (comparison.shrinking.goodput.mean - comparison.tiers[0].simulated.goodput.mean) * inputs.worth();
  }
};

// Fails if the job can never advance, or if the runs asked for would take minutes.
[[nodiscard]] Result<Plan> make_plan(PlanInputs inputs);

}  // namespace backstay::planning
