#pragma once

#include <cstddef>
#include <optional>

#include "planning/inputs.h"
#include "planning/simulation.h"

namespace backstay::planning {

// A plan made from the first half of a history, against a replay of the second. Both have a node always at
// hand.
struct Backtest {
  FitCheck fit;
  std::size_t nodes = 0;  // the job's, but no more than the fleet has
  double duration_s = 0;  // the job's, but no more than half the history
  double interval_s = 0;
  double formula_goodput = 0;
  Spread predicted, replayed;  // of goodput

  bool holds() const { return predicted.p5 <= replayed.median && replayed.median <= predicted.p95; }
};

// The inputs must have a history. Nothing if its first half has too few faults to fit, or too many to
// simulate.
std::optional<Backtest> backtest(const PlanInputs& inputs);

}  // namespace backstay::planning
