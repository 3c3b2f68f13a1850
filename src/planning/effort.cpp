#include "planning/effort.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "planning/quantities.h"

namespace backstay::planning {
namespace {

// In faults. A million take about 0.2 s of one core.
constexpr double kMostInOneRun = 300e3;
constexpr double kUsualInAllRuns = 1.5e6;
constexpr double kMostInAllRuns = 60e6;
constexpr double kLeastRuns = 20;  // for a 5th percentile
constexpr double kLongestRunS = 10 * kYearS;

double happenings_per_s(const Scenario& scenario, const FaultSource& source) {
  return source.faults_per_s + scenario.outages_per_s +
         (scenario.drill_every_s > 0 ? 1 / scenario.drill_every_s : 0);
}

double cost_of_run(const Scenario& scenario, const FaultSource& source) {
  return 10 + source.setup_faults + happenings_per_s(scenario, source) * scenario.duration_s;
}

std::size_t usual_runs(double cost) {
  const double least = std::clamp(kMostInAllRuns / 10 / cost, 1.0, kLeastRuns);
  return static_cast<std::size_t>(std::clamp<double>(kUsualInAllRuns / cost, least, kUsualRuns));
}

}  // namespace

bool is_affordable(const FaultSource& source) { return source.setup_faults <= kMostInOneRun; }

Result<Scenario> within_means(Scenario scenario, std::span<const FaultSource> sources,
                              std::optional<std::size_t> runs) {
  for (const FaultSource& source : sources) {
    scenario.duration_s =
        std::min({scenario.duration_s, kLongestRunS, kMostInOneRun / happenings_per_s(scenario, source)});
  }
  double cost = 0;
  for (const FaultSource& source : sources) cost += cost_of_run(scenario, source);
  const auto most = static_cast<std::size_t>(std::ceil(kMostInAllRuns / cost));
  if (runs > most) {
    return fail("{} of this job would take minutes; ask for at most {}, or a shorter duration",
                counted(*runs, "run"), most);
  }
  scenario.runs = runs.value_or(usual_runs(cost));
  return scenario;
}

Scenario with_few_runs(Scenario scenario) {
  scenario.runs = std::min(scenario.runs, usual_runs(cost_of_run(scenario, scenario.faults)));
  return scenario;
}

}  // namespace backstay::planning
