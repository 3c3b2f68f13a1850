#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "planning/inputs.h"

namespace backstay::planning {

// Money is in dollars for the whole duration.

struct SpareChoice {
  struct Point {
    std::size_t spares = 0;
    double goodput = 0;
    double last_saves = 0;  // what the last of them adds, before its price
    double net = 0;         // of all of them, against none
  };

  double cost_each = 0;
  Point best;                // the greatest net, with the fewest spares
  Point next;                // with one more
  std::vector<Point> curve;  // from none to past the best; of many, only some
};

// `goodput` is for 0, 1, 2... spares, and more than those add nothing.
SpareChoice choose_spares(const PlanInputs& inputs, const std::vector<double>& goodput);

struct Standby {
  std::string_view name;  // "cold" or "warm"
  double cost = 0;
  double closed_s = 0;     // by an outage. The job stays where it is if moving would gain nothing
  double more_lost_s = 0;  // since the second site's copy is older than the last checkpoint
  double saves = 0;
  // None if no rate would do.
  std::optional<double> break_even_outages_per_year;

  double net() const { return saves - cost; }
};

// Cold, then warm, each against no second site, for a job that gets this goodput with no outages.
std::array<Standby, 2> weigh_standbys(const PlanInputs& inputs, double interval_s, double goodput);

}  // namespace backstay::planning
