#include "planning/tiers.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "planning/effort.h"

namespace backstay::planning {
namespace {

Tier checkpoints_alone(const PlanInputs& inputs) {
  Tier tier{.name = "checkpoints", .label = "Checkpoints alone", .response = ideal_response(inputs)};
  tier.response.spares = 0;
  tier.response.outages = {.closed_s = inputs.assumed.outage_length_s};
  return tier;
}

// With one even if none pays, to show what it would do.
Tier plus_spares(Tier tier, const SpareChoice& choice) {
  const std::size_t spares = std::max<std::size_t>(choice.best.spares, 1);
  tier.name = "spares";
  tier.label = "+ " + counted(spares, "warm spare");
  tier.response.spares = static_cast<std::int64_t>(spares);
  tier.cost += static_cast<double>(spares) * choice.cost_each;
  return tier;
}

Tier plus_tuning(Tier tier, const Assumptions& assumed) {
  tier.name = "tuning";
  tier.label = "+ NCCL tuning, drills";
  tier.response.avoided_share = assumed.tuning_avoids;
  tier.response.job.restart_s *= (1 - assumed.tuning_restart_cut) * (1 - assumed.drill_restart_cut);
  tier.response.drill_s = assumed.drill_time_s;
  return tier;
}

Tier plus_standby(Tier tier, const Standby& standby) {
  tier.name = "standby";
  tier.label = fmt::format("+ replicas, {} site", standby.name);
  tier.response.outages = {standby.closed_s, standby.more_lost_s};
  tier.cost += standby.cost;
  return tier;
}

Response shrinking(Response response, const Assumptions& assumed) {
  const auto least =
      std::llround(std::ceil(assumed.shrink_floor * static_cast<double>(response.nodes) - 1e-9));
  response.shrinking = {std::max<std::int64_t>(least, 1), std::llround(assumed.shrink_step)};
  return response;
}

double goodput_between_outages(const Scenario& scenario, Response response) {
  response.outages.reset();
  return simulate(with_few_runs(scenario), {response})[0].goodput.mean;
}

void simulate_all(Comparison& comparison, const PlanInputs& inputs, const Scenario& scenario) {
  std::vector<Tier>& tiers = comparison.tiers;
  std::vector<Response> responses{ideal_response(inputs), shrinking(tiers[0].response, inputs.assumed)};
  for (const Tier& tier : tiers) responses.push_back(tier.response);
  const std::vector<Simulated> results = simulate(scenario, responses);
  comparison.at_hand = results[0];
  comparison.shrinking = results[1];
  for (std::size_t i = 0; i < tiers.size(); ++i) {
    tiers[i].simulated = results[i + 2];
    if (i == 0) continue;
    const double gained = tiers[i].simulated.goodput.mean - tiers[i - 1].simulated.goodput.mean;
    tiers[i].net = gained * inputs.worth() - (tiers[i].cost - tiers[i - 1].cost);
  }
}

}  // namespace

Response ideal_response(const PlanInputs& inputs) {
  return {.job = inputs.job(),
          .interval_s = best_interval_s(inputs.job()),
          .nodes = static_cast<std::int64_t>(inputs.nodes)};
}

Comparison compare_tiers(const PlanInputs& inputs, const Scenario& scenario) {
  Comparison comparison;
  const Tier alone = checkpoints_alone(inputs);
  comparison.spares = choose_spares(inputs, goodput_by_spares(with_few_runs(scenario), alone.response));
  const Tier spared = plus_spares(alone, comparison.spares);
  const Tier tuned = plus_tuning(spared, inputs.assumed);
  comparison.standbys =
      weigh_standbys(inputs, alone.response.interval_s, goodput_between_outages(scenario, tuned.response));
  comparison.tiers = {alone, spared, tuned,
                      plus_standby(tuned, std::ranges::max(comparison.standbys, {}, &Standby::net))};
  simulate_all(comparison, inputs, scenario);
  return comparison;
}

}  // namespace backstay::planning
