#include <algorithm>

#include "planning/history_curve.h"
#include "planning/history_fit.h"
#include "planning/history_outages.h"

namespace backstay::planning {
namespace {

constexpr std::size_t kLeastFaultsToFit = 5;
// A long history gets fewer runs, so that the check stays near a second.
constexpr double kFaultsToDraw = 2e6;
constexpr double kFewestRuns = 20, kMostRuns = 400;

struct HalfOutcome {
  double faults = 0, mean_down = 0, peak_down = 0;
};

HalfOutcome outcome_since(const FaultHistory& history, Time start) {
  const auto counts = down_counts(outages_of(history), start, history.end);
  const auto faults = std::ranges::count_if(history.faults, [&](const auto& f) { return f.start >= start; });
  return {.faults = static_cast<double>(faults),
          .mean_down = node_seconds_down(counts, history.end) / in_seconds(history.end - start),
          .peak_down = static_cast<double>(peak_of(counts))};
}

// From time 0, with the nodes that were down by then.
FaultHistory draw_history(FaultGenerator generator, Duration length) {
  FaultHistory history{.end = Time(length)};
  const auto add = [&](const DrawnFault& fault) {
    const auto at = [](double seconds) {
      return Time(std::chrono::floor<Duration>(std::chrono::duration<double>(seconds)));
    };
    history.faults.push_back(
        {fault.node, at(fault.time_seconds), at(fault.time_seconds + fault.repair_seconds)});
  };
  std::ranges::for_each(generator.down_at_start(), add);
  std::ranges::sort(history.faults, {}, &FaultHistory::Fault::start);
  for (auto fault = generator.next(); fault.time_seconds < in_seconds(length); fault = generator.next())
    add(fault);
  return history;
}

std::vector<HalfOutcome> simulate_halves(const FailureProcess& process, std::size_t nodes, Duration length,
                                         std::uint64_t seed) {
  const double faults = (in_seconds(length) + process.mean_repair_seconds + kSpellSeconds) *
                        static_cast<double>(nodes) / process.node_mtbf_seconds;
  std::vector<HalfOutcome> outcomes(
      static_cast<std::size_t>(std::clamp(kFaultsToDraw / faults, kFewestRuns, kMostRuns)));
  for (std::size_t run = 0; run < outcomes.size(); ++run)
    outcomes[run] = outcome_since(draw_history({process, nodes, (seed << 16) + run}, length), Time());
  return outcomes;
}

FitCheck::Range range_over(const std::vector<HalfOutcome>& outcomes, double HalfOutcome::* figure) {
  std::vector<double> values;
  values.reserve(outcomes.size());
  for (const HalfOutcome& outcome : outcomes) values.push_back(outcome.*figure);
  std::ranges::sort(values);
  return {sorted_quantile(values, 0.05), sorted_quantile(values, 0.5), sorted_quantile(values, 0.95)};
}

}  // namespace

Time middle_of(const FaultHistory& history) { return history.start + counted_span(history) / 2; }

std::optional<FitCheck> check_fit(const FaultHistory& history, std::size_t nodes, std::uint64_t seed) {
  const Time middle = middle_of(history);
  const FaultHistory first = part_of(history, history.start, middle);
  if (first.faults.size() < kLeastFaultsToFit || middle - history.start < std::chrono::days(1))
    return std::nullopt;
  const FailureProcess process = fit_process(first, nodes);
  const HalfOutcome actual = outcome_since(history, middle);
  const auto fitted = simulate_halves(process, nodes, history.end - middle, seed);
  const auto plain =
      simulate_halves(exponential_process(process.node_mtbf_seconds, process.mean_repair_seconds), nodes,
                      history.end - middle, seed);
  const auto figure = [&](double HalfOutcome::* which) {
    return FitCheck::Figure{actual.*which, range_over(fitted, which), range_over(plain, which)};
  };
  FitCheck check{middle, first.faults.size(), process, figure(&HalfOutcome::faults)};
  if (!history.has_ends) return check;
  check.mean_down = figure(&HalfOutcome::mean_down);
  check.peak_down = figure(&HalfOutcome::peak_down);
  return check;
}

}  // namespace backstay::planning
