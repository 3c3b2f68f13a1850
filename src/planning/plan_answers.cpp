#include <cmath>

#include "base/text.h"
#include "planning/plan_words.h"

namespace backstay::planning {
namespace {

// Less than this is within the simulation's own error, and worth nobody's trouble.
bool is_trifling(double dollars, const Plan& plan) {
  constexpr double kLeastShare = 0.0005;
  return std::abs(dollars) <= kLeastShare * std::max(plan.inputs.worth(), plan.inputs.bill());
}

std::string failures(const Plan& plan) {
  const Spread& faults = plan.comparison.at_hand.faults;
  std::string mean = fmt::format("One every {}, so {} in all.", time_text(plan.inputs.job().mtbf_s),
                                 number_text(plan.expected_failures));
  if (plan.simulated_s < plan.inputs.duration_s) return mean;
  return fmt::format("{} Nine simulated runs in ten have from {} to {}.", mean,
                     number_text(std::floor(faults.p5)), number_text(std::ceil(faults.p95)));
}

std::string own_interval(const Plan& plan) {
  if (!plan.inputs.own_interval_s) return "";
  const double interval_s = *plan.inputs.own_interval_s;
  if (interval_s < plan.inputs.flush_s)
    return fmt::format(" Your {} is shorter than the flush, so saves would queue.", time_text(interval_s));
  const double goodput = goodput_at(plan.inputs.job(), interval_s);
  const double wasted = (plan.goodput - goodput) * plan.inputs.worth();
  return fmt::format(" Your {} gives a goodput of {}, which {}.", time_text(interval_s),
                     percent_text(goodput),
                     is_trifling(wasted, plan) ? "makes no real difference"
                                               : fmt::format("wastes {} more", money_text(wasted)));
}

std::string interval(const Plan& plan) {
  if (plan.interval_s == 0) return "After every step, since a checkpoint costs nothing.";
  std::string text = fmt::format("Checkpoint after every {} of training, with a pause of {}.",
                                 time_text(plan.interval_s), time_text(plan.inputs.pause_s));
  if (plan.interval_s == plan.inputs.flush_s) text += " The flush allows no more.";
  if (plan.interval_s >= plan.inputs.duration_s)
    text += " The job ends sooner, so saving at its end is enough.";
  return text;
}

// The answers after this one are simulated, and may well exceed the formula's figure.
std::string goodput(const Plan& plan) {
  const double simulated = plan.comparison.at_hand.goodput.mean;
  const bool bursts_help = plan.failures != FailureModel::kExponential && simulated > plan.goodput + 1e-4 &&
                           plan.expected_failures >= 2;
  return fmt::format(
      "{} by the formula, if another node is always at hand. Pauses, restarts and lost work take {} of a "
      "bill of {}. Simulated {}, as all below is, it is {}{}.",
      percent_text(plan.goodput), money_text((1 - plan.goodput) * plan.inputs.bill()),
      money_text(plan.inputs.bill()), failures_in_words(plan), percent_text(simulated),
      bursts_help ? ": failures that come close together cost less" : "");
}

std::string spares(const Plan& plan) {
  const SpareChoice& choice = plan.comparison.spares;
  const std::string repair = time_text(plan.inputs.process.mean_repair_seconds);
  const SpareChoice::Point& some = choice.best.spares > 0 ? choice.best : choice.next;
  if (is_trifling(some.net, plan)) {
    const double cost = static_cast<double>(some.spares) * choice.cost_each;
    return fmt::format(
        "They make no real difference, if a failed node is back in {} on average: {} would cost {} and save "
        "{}.",
        repair, counted(some.spares, "warm spare"), money_text(cost), money_text(some.net + cost));
  }
  if (choice.best.spares == 0) {
    return fmt::format("Keep none, if a failed node is back in {} on average. One would cost {} and save {}.",
                       repair, money_text(choice.cost_each), money_text(choice.next.last_saves));
  }
  return fmt::format(
      "Keep {}, if a failed node is back in {} on average. Each costs {}; the last saves {}, and one more "
      "would save {}.",
      counted(choice.best.spares, "warm spare"), repair, money_text(choice.cost_each),
      money_text(choice.best.last_saves), money_text(choice.next.last_saves));
}

std::string shrinking(const Plan& plan) {
  const Comparison& all = plan.comparison;
  const std::string shrunk = percent_text(all.shrinking.goodput.mean);
  const std::string waited = percent_text(all.tiers[0].simulated.goodput.mean);
  if (is_trifling(plan.shrinking_gains(), plan))
    return fmt::format("It makes no real difference: waiting gives {}, and shrinking {}.", waited, shrunk);
  if (plan.shrinking_gains() < 0)
    return fmt::format("With no spare left, wait: that gives {}, and shrinking {}.", waited, shrunk);
  std::string text = fmt::format(
      "Shrink rather than wait, if the job can: with no spares that gives {} against {}, and saves {}.",
      shrunk, waited, money_text(plan.shrinking_gains()));
  if (all.spares.best.spares == 0) return text;
  const double lead = plan.shrinking_gains() - all.tiers[1].net;
  if (is_trifling(lead, plan)) return text + " The spares gain about as much.";
  return fmt::format("{} That is {} {} than the spares gain.", text, money_text(std::abs(lead)),
                     lead > 0 ? "more" : "less");
}

// Near the line, the simulated tier could fall on its other side.
std::string_view verdict(const Standby& site, const Plan& plan) {
  if (std::abs(site.net()) < site.cost / 10) return "is a close call";
  if (is_trifling(site.net(), plan)) return "makes no real difference";
  return site.net() > 0 ? "pays" : "does not pay";
}

std::string standby(const Standby& site, const Plan& plan) {
  const std::string even =
      site.break_even_outages_per_year
          ? fmt::format("breaks even at {} outages a year", number_text(*site.break_even_outages_per_year))
          : "no rate of outages would make it pay";
  return fmt::format("A {} second site {}: it costs {}, saves {}, and {}.", site.name, verdict(site, plan),
                     money_text(site.cost), money_text(site.saves), even);
}

std::string standbys(const Plan& plan) {
  const Assumptions& assumed = plan.inputs.assumed;
  return fmt::format("Site outages are taken to come at {} a year and to last {}. {} {}",
                     number_text(assumed.outages_per_year), time_text(assumed.outage_length_s),
                     standby(plan.comparison.standbys[0], plan), standby(plan.comparison.standbys[1], plan));
}

std::string replay(const Plan& plan) {
  const HistoryStatistics& history = plan.inputs.history->statistics;
  std::string text = fmt::format(
      "With a node always at hand, the real faults give this job a goodput of {}, and the fitted model {}: "
      "medians, with the 5th and 95th percentiles.",
      goodput_range(plan.history->replayed.goodput), goodput_range(plan.history->fitted.goodput));
  if (plan.inputs.nodes > history.nodes)
    text += " The job is larger than the fleet, so it takes several copies, each from its own moment.";
  if (plan.simulated_s > history.days * kDayS) text += " The job outlasts the history, which starts over.";
  return text;
}

std::string halves(const std::optional<Backtest>& check) {
  if (!check) return "The first half of the history is not enough to check a plan against the second.";
  return fmt::format(
      "For {} over {}, a plan from the first half predicts a goodput of {}. Replayed, the second half gives "
      "{}, which is {} that range.",
      counted(check->nodes, "node"), time_text(check->duration_s), goodput_range(check->predicted),
      goodput_range(check->replayed), check->holds() ? "within" : "outside");
}

}  // namespace

std::string job_title(const Plan& plan) {
  const PlanInputs& inputs = plan.inputs;
  return fmt::format("{} ({}) for {}", counted(inputs.nodes, "node"),
                     counted(inputs.nodes * inputs.gpus_per_node, "GPU"), time_text(inputs.duration_s));
}

std::vector<Answer> answers(const Plan& plan) {
  return {{"Failures", failures(plan)}, {"Interval", interval(plan) + own_interval(plan)},
          {"Goodput", goodput(plan)},   {"Spares", spares(plan)},
          {"Shrink", shrinking(plan)},  {"Standby", standbys(plan)}};
}

std::vector<Answer> history_answers(const Plan& plan) {
  return {{"Replay", replay(plan)}, {"Check", halves(plan.history->halves)}};
}

}  // namespace backstay::planning
