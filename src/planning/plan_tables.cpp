#include "base/text.h"
#include "planning/effort.h"
#include "planning/plan_words.h"

namespace backstay::planning {
namespace {

// In the order of FailureModel.
constexpr std::array<std::string_view, 3> kFailuresInWords{
    "with bursts and repeat failures", "with exponential failures", "on the history's real faults"};

std::string time_or_dash(std::optional<double> seconds) { return seconds ? time_text(*seconds) : "-"; }

std::string percentiles(const Spread& spread) {
  return replace_all(
      fmt::format("{}/{}/{}", percent_text(spread.p5), percent_text(spread.median), percent_text(spread.p95)),
      "%", "");
}

}  // namespace

std::string_view failures_in_words(const Plan& plan) {
  return kFailuresInWords[static_cast<std::size_t>(plan.failures)];
}

std::string goodput_range(const Spread& goodput) {
  return fmt::format("{} ({} to {})", percent_text(goodput.median), percent_text(goodput.p5),
                     percent_text(goodput.p95));
}

std::string tiers_preface(const Plan& plan) {
  const bool cut = !plan.inputs.runs && plan.runs < kUsualRuns;
  return fmt::format(
      "Simulated {} {}{}. Unlike the {} above, the tiers suffer site outages, and wait for a repair when "
      "they have no spare left.",
      counted(plan.runs, "time"), failures_in_words(plan),
      cut ? " (fewer than usual, to be quick; see --runs)" : "",
      percent_text(plan.comparison.at_hand.goodput.mean));
}

TextRows tier_rows(const Plan& plan) {
  TextRows rows{{"Tier", "Goodput", "p5/median/p95", "Work lost", "Recovery", "Outage", "Cost", "Net gain"}};
  for (const Tier& tier : plan.comparison.tiers) {
    const Simulated& simulated = tier.simulated;
    rows.push_back({tier.label, percent_text(simulated.goodput.mean), percentiles(simulated.goodput),
                    time_or_dash(simulated.work_lost_s), time_or_dash(simulated.recovery_s),
                    time_text(tier.outage_recovery_s()), money_text(tier.cost),
                    rows.size() == 1 ? "-" : money_text(tier.net)});
  }
  return rows;
}

std::string tiers_key(const Plan& plan) {
  return fmt::format(
      "Goodput is the mean of the runs. Work lost and recovery are means for each time that a failure stops "
      "the job. Outage is how long a loss of the whole site stops it. Cost is on top of the job's own {}. "
      "Net gain is the worth of the added goodput less the added cost, against the row above.",
      money_text(plan.inputs.bill()));
}

TextRows default_rows(const Plan& plan) {
  TextRows rows{{"Option", "Value", "Source"}};
  for (const Defaulted& input : plan.inputs.defaulted)
    rows.push_back({input.option, input.value, input.source});
  return rows;
}

TextRows assumption_rows(const Plan& plan) {
  TextRows rows{{"Key", "Value", "Meaning (source)"}};
  for (std::size_t i = 0; i < kAssumptions.size(); ++i) {
    const AssumptionSpec& spec = kAssumptions[i];
    const auto& [text, given] = plan.inputs.assumed.stated[i];
    rows.push_back(
        {std::string(spec.key), text, fmt::format("{} ({})", spec.meaning, given ? "given" : spec.source)});
  }
  return rows;
}

}  // namespace backstay::planning
