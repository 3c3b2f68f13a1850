#include "planning/backtest.h"

#include <algorithm>

#include "planning/effort.h"
#include "planning/tiers.h"

namespace backstay::planning {

std::optional<Backtest> backtest(const PlanInputs& inputs) {
  const FaultHistory& history = inputs.history->faults;
  const std::size_t fleet = inputs.history->statistics.nodes;
  const auto fit = check_fit(history, fleet, inputs.seed);
  if (!fit) return std::nullopt;

  const PlanInputs early{.nodes = std::min(inputs.nodes, fleet),
                         .process = fit->process,
                         .pause_s = inputs.pause_s,
                         .flush_s = inputs.flush_s,
                         .restart_s = inputs.restart_s};
  const std::array sources{
      bursty_faults(fit->process, early.nodes),
      replayed_faults(part_of(history, fit->middle, history.end), fleet, early.nodes, 0)};
  if (!is_affordable(sources[0])) return std::nullopt;
  const double half_s = std::chrono::duration<double>(history.end - fit->middle).count();
  Scenario scenario = *within_means(
      {.duration_s = std::min(inputs.duration_s, half_s), .seed = inputs.seed, .threads = inputs.threads},
      sources, std::nullopt);

  const Response response = ideal_response(early);
  const auto goodput_under = [&](const FaultSource& source) {
    scenario.faults = source;
    return simulate(scenario, {response})[0].goodput;
  };
  return Backtest{.fit = *fit,
                  .nodes = early.nodes,
                  .duration_s = scenario.duration_s,
                  .interval_s = response.interval_s,
                  .formula_goodput = goodput_at(response.job, response.interval_s),
                  .predicted = goodput_under(sources[0]),
                  .replayed = goodput_under(sources[1])};
}

}  // namespace backstay::planning
