#include "planning/plan.h"

#include <algorithm>

#include "base/text.h"
#include "planning/effort.h"

namespace backstay::planning {
namespace {

constexpr std::size_t kFewFaults = 20;

Error why_no_advance(const PlanInputs& inputs) {
  const JobModel job = inputs.job();
  const std::string flush = job.flush_s > 0 ? fmt::format(", a flush {}", time_text(job.flush_s)) : "";
  std::string remedy = "Shorten those, or use fewer nodes";
  if (inputs.history && inputs.history->statistics.faults < kFewFaults)
    remedy = fmt::format("That rate rests on only {}; give a longer history, or --node-mtbf",
                         counted(inputs.history->statistics.faults, "fault"));
  return {
      fmt::format("this job can never advance: it fails every {}, but a checkpoint pause takes {}{} and a "
                  "restart {}, so at best it keeps less than {:g}% of its time. {}",
                  time_text(job.mtbf_s), time_text(job.pause_s), flush, time_text(job.restart_s),
                  100 * kLeastGoodput, remedy)};
}

FaultSource source_of(FailureModel model, const PlanInputs& inputs) {
  const double repair_s = inputs.process.mean_repair_seconds;
  if (model == FailureModel::kReplay) {
    const KnownHistory& history = *inputs.history;
    return replayed_faults(history.faults, history.statistics.nodes, inputs.nodes,
                           history.own_repairs ? std::nullopt : std::optional(repair_s));
  }
  if (model == FailureModel::kBursts) return bursty_faults(inputs.process, inputs.nodes);
  return exponential_faults(inputs.job().mtbf_s, repair_s);
}

FailureModel affordable(FailureModel model, const PlanInputs& inputs) {
  const bool too_many = model == FailureModel::kBursts && !is_affordable(source_of(model, inputs));
  return too_many ? FailureModel::kExponential : model;
}

// The tiers' model first. With a history, the fit and the replay are both shown.
std::vector<FailureModel> models_of(const PlanInputs& inputs) {
  const FailureModel first = affordable(inputs.failures, inputs);
  if (!inputs.history) return {first};
  return {first,
          first == FailureModel::kReplay ? affordable(FailureModel::kBursts, inputs) : FailureModel::kReplay};
}

HistoryFindings study_history(const Plan& plan, const Scenario& other) {
  HistoryFindings findings{.fitted = plan.comparison.at_hand,
                           .replayed = simulate(other, {ideal_response(plan.inputs)})[0],
                           .halves = backtest(plan.inputs)};
  if (plan.failures == FailureModel::kReplay) std::swap(findings.fitted, findings.replayed);
  return findings;
}

std::vector<std::string> warnings_about(const Plan& plan) {
  const PlanInputs& inputs = plan.inputs;
  std::vector<std::string> warnings;
  if (inputs.history) warnings = inputs.history->faults.warnings;
  if (inputs.history && inputs.history->statistics.faults < kFewFaults) {
    warnings.push_back(fmt::format("the history has {}, so its rate is little more than a guess",
                                   counted(inputs.history->statistics.faults, "fault")));
  }
  if (plan.failures != inputs.failures)
    warnings.emplace_back("this job fails too often for bursts to be simulated, so failures are exponential");
  if (plan.simulated_s < inputs.duration_s) {
    const bool too_short = plan.simulated_s < 20 * inputs.process.mean_repair_seconds;
    warnings.push_back(fmt::format("only the first {} of the job are simulated, and money is scaled up{}",
                                   time_text(plan.simulated_s),
                                   too_short ? "; with repairs this long, it will need more spares" : ""));
  }
  if (inputs.process.mean_repair_seconds > inputs.process.node_mtbf_seconds / 5) {
    warnings.emplace_back(
        "a repair takes over a fifth of the node MTBF; the model lets nodes fail while they are away, so it "
        "overstates the wait and the need for spares");
  }
  return warnings;
}

Result<void> add_simulations(Plan& plan) {
  const PlanInputs& inputs = plan.inputs;
  const std::vector<FailureModel> models = models_of(inputs);
  std::vector<FaultSource> sources;
  sources.reserve(models.size());
  for (const FailureModel model : models) sources.push_back(source_of(model, inputs));
  auto scenario = within_means({.faults = sources.front(),
                                .duration_s = inputs.duration_s,
                                .outages_per_s = inputs.assumed.outages_per_year / kYearS,
                                .drill_every_s = inputs.assumed.drill_every_s,
                                .seed = inputs.seed,
                                .threads = inputs.threads},
                               sources, inputs.runs);
  if (!scenario) return fail(scenario.error());
  plan.failures = models.front();
  plan.runs = scenario->runs;
  plan.simulated_s = scenario->duration_s;
  plan.comparison = compare_tiers(inputs, *scenario);
  scenario->faults = sources.back();
  if (inputs.history) plan.history = study_history(plan, *scenario);
  return {};
}

}  // namespace

Result<Plan> make_plan(PlanInputs inputs) {
  const JobModel job = inputs.job();
  Plan plan{.inputs = std::move(inputs), .interval_s = best_interval_s(job)};
  plan.goodput = goodput_at(job, plan.interval_s);
  plan.expected_failures = plan.inputs.duration_s / job.mtbf_s;
  if (plan.goodput < kLeastGoodput) return fail(why_no_advance(plan.inputs));
  if (auto simulated = add_simulations(plan); !simulated) return fail(simulated.error());
  plan.warnings = warnings_about(plan);
  return plan;
}

}  // namespace backstay::planning
