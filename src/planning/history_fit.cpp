#include "planning/history_fit.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "planning/history_curve.h"
#include "planning/history_outages.h"

namespace backstay::planning {
namespace {

constexpr std::chrono::days kRepeatWindow{7};
// A default counts as much as this many observations.
constexpr double kDefaultWeight = 20;
// Bursts and repeats breed, so together they must leave room for fresh faults.
constexpr double kMostFollowers = 0.9;

// The fit to the InfiniteHBD trace, to which a test holds it.
constexpr FailureProcess kMeasured{
    .node_mtbf_seconds = 400.0 * 348 * 86400 / 584,
    .mean_repair_seconds = 132.84 * 3600,
    // clang-format off
    .repair_shape = QuantileCurve{0, 0.001657, 0.007864, 0.02465, 0.08516, 0.1498, 0.2753, 0.4372, 0.81,
                                  1.469, 2.293, 3.87, 5.439, 7.929, 10.04, 15, 16.16, 23.09},
    .burst_chance = 0.220,
    .instant_share = 0.429,
    .burst_gap_seconds = 940,
    .repeat_chance = 0.289,
    .repeat_delay_seconds = {52, 596, 1106, 3776, 5374, 10135, 20883, 62096, 129859,
                             200664, 324052, 434687, 437158, 500144, 507669, 516447, 551137, 551137},
    // clang-format on
    .swing = 0.633};

double lean(double measured, double weight, double usual) {
  return (measured * weight + usual * kDefaultWeight) / (weight + kDefaultWeight);
}

QuantileCurve lean(QuantileCurve measured, double weight, const QuantileCurve& usual) {
  for (std::size_t i = 0; i < measured.size(); ++i) measured[i] = lean(measured[i], weight, usual[i]);
  return measured;
}

struct CurveStep {
  double value = 0;
  double share = 0;  // of all that are no greater
};

// Needs a step.
QuantileCurve curve_of(const std::vector<CurveStep>& steps) {
  QuantileCurve curve{};
  std::size_t step = 0;
  for (std::size_t i = 0; i < curve.size(); ++i) {
    while (step + 1 < steps.size() && steps[step].share < kCurveQuantiles[i]) ++step;
    curve[i] = steps[step].value;
  }
  return curve;
}

// Kaplan and Meier's estimate. Leaving out the repairs that have not ended would leave out the longest.
std::vector<CurveStep> repair_steps(const FaultHistory& history) {
  const auto ends = known_ends(history);
  std::vector<std::pair<double, bool>> lengths;  // and whether it was still open
  lengths.reserve(ends.size());
  for (std::size_t i = 0; i < ends.size(); ++i)
    lengths.emplace_back(in_seconds(ends[i] - history.faults[i].start), !history.faults[i].end);
  std::ranges::sort(lengths);
  std::vector<CurveStep> steps;
  double open = 1;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i].second && i + 1 < lengths.size()) continue;
    open -= open / static_cast<double>(lengths.size() - i);
    steps.push_back({lengths[i].first, 1 - open});
  }
  return steps;
}

void fit_repairs(const FaultHistory& history, FailureProcess& process) {
  const auto ended = std::ranges::count_if(history.faults, [](const auto& f) { return f.end.has_value(); });
  if (ended == 0) return;
  const auto steps = repair_steps(history);
  process.mean_repair_seconds = 0;
  for (std::size_t i = 0; i < steps.size(); ++i)
    process.mean_repair_seconds += steps[i].value * (steps[i].share - (i == 0 ? 0 : steps[i - 1].share));
  if (process.mean_repair_seconds == 0 || !process.repair_shape) return;
  process.repair_shape =
      lean(with_mean(curve_of(steps), 1), static_cast<double>(ended), *process.repair_shape);
}

// The share that is not explained by `chance`, which takes its part of the rest.
double beyond_chance(double share, double chance) { return std::max(0.0, (share - chance) / (1 - chance)); }

void fit_repeats(const FaultHistory& history, FailureProcess& process) {
  const auto chance_within = [&](double seconds) {
    return -std::expm1(-seconds / process.node_mtbf_seconds);
  };
  const Relapses relapses = relapses_of(outages_of(history), kRepeatWindow, history.end);
  const auto repairs = static_cast<double>(relapses.repairs);
  const double chance = chance_within(in_seconds(kRepeatWindow));
  const double weight = repairs * (1 - chance);
  if (weight <= 0) return;
  const double share = beyond_chance(static_cast<double>(relapses.delay_seconds.size()) / repairs, chance);
  process.repeat_chance = lean(share, weight, process.repeat_chance);
  if (share == 0) return;
  std::vector<CurveStep> steps;
  for (const double delay : relapses.delay_seconds) {
    const double so_far = static_cast<double>(steps.size() + 1) / repairs;
    steps.push_back({delay, beyond_chance(so_far, chance_within(delay)) / share});
  }
  process.repeat_delay_seconds = lean(curve_of(steps), share * weight, process.repeat_delay_seconds);
}

// An hour, or less in a fleet so large that most faults are as close as that by chance.
double burst_window_seconds(double mean_gap) { return std::min(3600.0, mean_gap / 10); }

void fit_bursts(const FaultHistory& history, double mean_gap, FailureProcess& process) {
  if (history.faults.size() < 2) return;
  const double window = burst_window_seconds(mean_gap);
  double instant = 0, near = 0, near_seconds = 0;
  for (std::size_t i = 1; i < history.faults.size(); ++i) {
    const double gap = in_seconds(history.faults[i].start - history.faults[i - 1].start);
    if (gap > window) continue;
    ++(gap == 0 ? instant : near);
    near_seconds += gap;
  }
  const auto gaps = static_cast<double>(history.faults.size() - 1);
  const double followers = gaps * beyond_chance((instant + near) / gaps, -std::expm1(-window / mean_gap));
  process.burst_chance = lean(followers / gaps, gaps, process.burst_chance);
  if (followers > 0)
    process.instant_share = lean(std::min(1.0, instant / followers), followers, process.instant_share);
  const double delayed = followers - instant;
  if (delayed <= 0) return;
  const double own_seconds = std::max(0.0, near_seconds - (near - delayed) * window / 2);
  process.burst_gap_seconds = lean(own_seconds / delayed, delayed, process.burst_gap_seconds);
}

// For each whole spell, the faults that look like neither a repeat nor a part of a burst. One that comes just
// after another cannot be told from a burst, so a busy spell's count is raised for the time that is hidden.
std::vector<double> fresh_faults_by_spell(const FaultHistory& history, double mean_gap) {
  const auto spell_at = [&](Time time) {
    return static_cast<std::size_t>(in_seconds(time - history.start) / kSpellSeconds);
  };
  const double window = burst_window_seconds(mean_gap);
  std::vector<double> counts(spell_at(history.end));
  std::vector<double> hidden(counts.size());
  std::map<std::size_t, Time> last_end;
  Time before = history.start;
  for (const auto& fault : history.faults) {
    const std::size_t spell = spell_at(fault.start);
    if (spell >= counts.size()) break;
    const double gap = in_seconds(fault.start - std::exchange(before, fault.start));
    const bool repeats = last_end.contains(fault.node) && fault.start - last_end[fault.node] <= kRepeatWindow;
    if (gap > window && !repeats) ++counts[spell];
    hidden[spell] += std::min(gap, window) / kSpellSeconds;
    last_end[fault.node] = fault.end.value_or(fault.start);
  }
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] /= 1 - std::min(hidden[i], 0.75);
  return counts;
}

void fit_swing(const std::vector<double>& counts, FailureProcess& process) {
  const auto spells = static_cast<double>(counts.size());
  double mean = 0, variance = 0;
  for (const double count : counts) mean += count / spells;
  if (counts.size() < 2 || mean == 0) return;
  for (const double count : counts) variance += (count - mean) * (count - mean) / (spells - 1);
  // Counting adds a variance of `mean`. Of the swing's own it sees two thirds, as it straddles two spells.
  const double squared = std::clamp(1.5 * (variance - mean) / (mean * mean), 0.0, 0.8);
  const double weight = (spells - 1) * std::min(mean / 2, 4.0);
  process.swing = std::sqrt(lean(squared, weight, process.swing * process.swing));
}

}  // namespace

FailureProcess default_process() { return kMeasured; }

FailureProcess bursty_process(double node_mtbf_seconds, double mean_repair_seconds) {
  FailureProcess process = kMeasured;
  process.node_mtbf_seconds = node_mtbf_seconds;
  process.mean_repair_seconds = mean_repair_seconds;
  return process;
}

FailureProcess exponential_process(double node_mtbf_seconds, double mean_repair_seconds) {
  return {.node_mtbf_seconds = node_mtbf_seconds, .mean_repair_seconds = mean_repair_seconds};
}

FailureProcess fit_process(const FaultHistory& history, std::size_t nodes) {
  const double mean_gap =
      in_seconds(counted_span(history)) / std::max(0.5, static_cast<double>(history.faults.size()));
  FailureProcess process = kMeasured;
  process.node_mtbf_seconds = mean_gap * static_cast<double>(nodes);
  fit_repairs(history, process);
  fit_repeats(history, process);
  fit_bursts(history, mean_gap, process);
  fit_swing(fresh_faults_by_spell(history, mean_gap), process);
  const double room = std::min(1.0, kMostFollowers / (process.burst_chance + process.repeat_chance));
  process.burst_chance *= room;
  process.repeat_chance *= room;
  return process;
}

FaultHistory part_of(const FaultHistory& history, Time start, Time end) {
  FaultHistory part{.names = history.names,
                    .nodes = history.nodes,
                    .start = start,
                    .end = end,
                    .has_ends = history.has_ends};
  for (const auto& fault : history.faults) {
    if (fault.start < start || (fault.start >= end && end < history.end)) continue;
    part.faults.push_back(fault);
    if (fault.end > end) part.faults.back().end.reset();
  }
  return part;
}

}  // namespace backstay::planning
