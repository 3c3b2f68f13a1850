#include "planning/choices.h"

#include <algorithm>

namespace backstay::planning {
namespace {

constexpr std::size_t kCurveSteps = 40;

// The mean part of a stop that falls within the job, which it may strike at any moment.
double within_job_s(double stop_s, double duration_s) {
  const double counted_s = std::min(stop_s, duration_s);
  return counted_s - counted_s * counted_s / (2 * duration_s);
}

Standby weigh(Standby standby, const PlanInputs& inputs, double goodput) {
  const Assumptions& assumed = inputs.assumed;
  const double spared_s = within_job_s(assumed.outage_length_s, inputs.duration_s) -
                          within_job_s(standby.closed_s, inputs.duration_s);
  const double work_s = spared_s * goodput - standby.more_lost_s;
  if (work_s <= 0) return {.name = standby.name, .cost = standby.cost, .closed_s = assumed.outage_length_s};
  const double saves_at_one_a_year = inputs.worth() * work_s / kYearS;
  standby.saves = assumed.outages_per_year * saves_at_one_a_year;
  if (standby.cost * assumed.outage_length_s < saves_at_one_a_year * kYearS)
    standby.break_even_outages_per_year = standby.cost / saves_at_one_a_year;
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
