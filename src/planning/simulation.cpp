#include "planning/simulation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "os/threads.h"
#include "planning/history_outages.h"
#include "planning/spare_sweep.h"

namespace backstay::planning {
namespace {

// Results are kept by run and summed afterwards, in order, so that threads change no digit.
template <typename Work>
void for_each_run(const Scenario& scenario, const Work& work) {
  // Apart, or their buffers' ends would share a cache line.
  struct alignas(128) Worker {
    TimelineMaker maker;
  };
  std::vector<Worker> workers(scenario.threads);
  for_each_index(scenario.runs, scenario.threads, [&](std::size_t run, unsigned worker) {
    work(run, workers[worker].maker.make(scenario, run));
  });
}

Spread spread_of(std::vector<double> values) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / count / std::max(count - 1, 1.0)), sorted_quantile(values, 0.05),
          sorted_quantile(values, 0.5), sorted_quantile(values, 0.95)};
}

Simulated summarize(const std::vector<RunTally>& tallies, double duration_s) {
  std::vector<double> goodputs, faults;
  RunTally total;
  for (const RunTally& tally : tallies) {
    goodputs.push_back(std::min(tally.work_s / duration_s, 1.0));
    faults.push_back(tally.faults);
    total.stops += tally.stops;
    total.lost_s += tally.lost_s;
    total.recovering_s += tally.recovering_s;
  }
  Simulated simulated{spread_of(std::move(goodputs)), spread_of(std::move(faults))};
  if (total.stops == 0) return simulated;
  simulated.work_lost_s = std::max(total.lost_s, 0.0) / total.stops;
  simulated.recovery_s = total.recovering_s / total.stops;
  return simulated;
}

}  // namespace

std::vector<Simulated> simulate(const Scenario& scenario, const std::vector<Response>& responses) {
  std::vector<std::vector<RunTally>> tallies(responses.size(), std::vector<RunTally>(scenario.runs));
  for_each_run(scenario, [&](std::size_t run, std::span<const Happening> timeline) {
    for (std::size_t i = 0; i < responses.size(); ++i)
      tallies[i][run] = run_job(responses[i], timeline, scenario.duration_s);
  });
  std::vector<Simulated> results;
  results.reserve(tallies.size());
  for (const auto& of_one : tallies) results.push_back(summarize(of_one, scenario.duration_s));
  return results;
}

std::vector<double> goodput_by_spares(const Scenario& scenario, const Response& response) {
  std::vector<std::vector<double>> work_s(scenario.runs);
  for_each_run(scenario, [&](std::size_t run, std::span<const Happening> timeline) {
    work_s[run] = work_by_spares(response, timeline, scenario.duration_s);
  });
  std::vector<double> goodput(std::ranges::max_element(work_s, {}, &std::vector<double>::size)->size());
  for (const auto& of_run : work_s) {
    for (std::size_t spares = 0; spares < goodput.size(); ++spares)
      goodput[spares] += of_run[std::min(spares, of_run.size() - 1)];
  }
  for (double& share : goodput)
    share = std::min(share / (scenario.duration_s * static_cast<double>(scenario.runs)), 1.0);
  return goodput;
}

}  // namespace backstay::planning
