#include "planning/choices.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace backstay::planning {
namespace {

constexpr std::size_t kCurveSteps = 40;

// The share of a job for which its site is open. An outage that begins during another only prolongs it.
double open_share(double outages_per_year, double closed_s, double duration_s) {
  const double counted_s = std::min(closed_s, duration_s);
  const double within = outages_per_year / kYearS * counted_s;
  if (within <= 0) return 1;
  return (counted_s * -std::expm1(-within) / within + (duration_s - counted_s) * std::exp(-within)) /
         duration_s;
}

// Savings level off as outages overlap, and at last fall, so this is the least rate that gives `cost`.
template <typename Saves>
std::optional<double> break_even(Saves saves_at, double cost, double most_per_year) {
  double low = 0;
  double high = most_per_year * 1e-9;
  while (saves_at(high) < cost) {
    if (high > most_per_year) return std::nullopt;
    low = std::exchange(high, high * 1.05);
  }
  for (int i = 0; i < 50; ++i) {
    const double middle = (low + high) / 2;
    (saves_at(middle) < cost ? low : high) = middle;
  }
  return low;
}

Standby weigh(Standby standby, const PlanInputs& inputs, double goodput) {
  const double outage_s = inputs.assumed.outage_length_s;
  const auto saves_at = [&](double per_year) {
    const double open = open_share(per_year, standby.closed_s, inputs.duration_s);
    const double spared = open - open_share(per_year, outage_s, inputs.duration_s);
    return inputs.worth() * (spared * goodput - per_year / kYearS * standby.more_lost_s);
  };
  const double felt_s = std::min(outage_s, inputs.duration_s);
  if (felt_s <= 0 || saves_at(1e-4 * kYearS / felt_s) <= 0)
    return {.name = standby.name, .cost = standby.cost, .closed_s = outage_s};
  standby.saves = saves_at(inputs.assumed.outages_per_year);
  // At 20 outages at once, the first site is never open.
  standby.break_even_outages_per_year = break_even(saves_at, standby.cost, 20 * kYearS / felt_s);
  return standby;
}

}  // namespace

SpareChoice choose_spares(const PlanInputs& inputs, const std::vector<double>& goodput) {
  SpareChoice choice{.cost_each = inputs.node_bill() * inputs.assumed.spare_price};
  const auto with = [&](std::size_t spares) { return goodput[std::min(spares, goodput.size() - 1)]; };
  const auto point = [&](std::size_t spares) -> SpareChoice::Point {
    return {spares, with(spares), spares == 0 ? 0 : (with(spares) - with(spares - 1)) * inputs.worth(),
            (with(spares) - with(0)) * inputs.worth() - static_cast<double>(spares) * choice.cost_each};
  };
  // In a large job the first spares earn nothing, since it still waits; so no search may stop at the first
  // loss.
  choice.best = point(0);
  for (std::size_t spares = 1; spares < goodput.size(); ++spares) {
    if (point(spares).net > choice.best.net) choice.best = point(spares);
  }
  choice.next = point(choice.best.spares + 1);
  const std::size_t last = std::max(choice.best.spares * 3 / 2, choice.best.spares + 4);
  const std::size_t step = (last + kCurveSteps - 1) / kCurveSteps;
  for (std::size_t spares = 0; spares <= last; ++spares) {
    if (spares % step == 0 || spares == choice.best.spares) choice.curve.push_back(point(spares));
  }
  return choice;
}

std::array<Standby, 2> weigh_standbys(const PlanInputs& inputs, double interval_s, double goodput) {
  const Assumptions& assumed = inputs.assumed;
  const double saved_every_s = interval_s + inputs.pause_s;
  const double copied_every_s = std::max(assumed.replicate_every_s, saved_every_s);
  const double copying =
      inputs.duration_s / copied_every_s * inputs.checkpoint_bytes / 1e9 * assumed.replica_price;
  const double behind_s = goodput * (copied_every_s - saved_every_s) / 2;
  return {weigh({"cold", copying, assumed.cold_failover_s, behind_s}, inputs, goodput),
          weigh({"warm", copying + assumed.warm_share * inputs.bill(), assumed.warm_failover_s, behind_s},
                inputs, goodput)};
}

}  // namespace backstay::planning
