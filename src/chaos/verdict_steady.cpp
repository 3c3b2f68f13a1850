#include "chaos/verdict_steady.h"

#include <algorithm>
#include <cmath>

namespace backstay::chaos {
namespace {

// The last moment at which the fault, or a response such as a requeue, may have begun to bite.
std::optional<Time> last_disturbance(const Experiment& experiment, const Timeline& timeline) {
  if (!timeline.undone) return std::nullopt;
  Time last = *timeline.undone;
  for (std::size_t i = 0; i < timeline.sightings.size(); ++i) {
    if (experiment.expect[i].link != Link::kRecovered)
      last = std::max(last, timeline.sightings[i].at.value_or(last));
  }
  // That the next job avoids the node may tell of a drain.
  if (experiment.placement.wants == PlacementRule::Wants::kAvoidance)
    last = std::max(last, timeline.placement.at.value_or(last));
  return last;
}

void note_unsteady(Comeback& comeback, const MeasureReading& reading) {
  comeback.since.reset();
  comeback.trouble = reading.is_unanswered ? reading.why : "";
  if (reading.is_unanswered) return;
  comeback.has_dipped = true;
  comeback.last_unsteady = reading.at;
}

}  // namespace

bool is_steady_value(const SteadyState& steady, double value, double baseline) {
  if (!steady.bounds.admit(value)) return false;
  if (!steady.within) return true;
  // A single bound says which way is worse, and the other way is then free.
  const bool is_more_better = steady.bounds.at_least && !steady.bounds.at_most;
  if (value > baseline ? is_more_better : steady.is_less_better()) return true;
  // A dead job's zeros are as even as can be.
  if (baseline == 0 && !steady.is_less_better()) return false;
  return std::abs(value - baseline) <= *steady.within * std::abs(baseline);
}

std::optional<SteadyStretch> steady_stretch(const SteadyState& steady,
                                            std::span<const MeasureReading> readings, Duration length) {
  std::vector<double> values;
  for (std::size_t i = readings.size(); i-- > 0;) {
    const MeasureReading& reading = readings[i];
    if (!reading.value && (values.empty() || !readings[i + 1].value)) return std::nullopt;
    if (!reading.value) continue;
    values.push_back(*reading.value);
    if (readings.back().at - reading.at < length) continue;
    std::ranges::sort(values);
    const double median = values[values.size() / 2];
    if (!is_steady_value(steady, values.front(), median) || !is_steady_value(steady, values.back(), median))
      break;
    return SteadyStretch{reading.at, median};
  }
  return std::nullopt;
}

std::span<const MeasureReading> readings_under_fault(const Timeline& timeline) {
  const Time start = timeline.injected.value_or(Time::max());
  return {std::ranges::upper_bound(timeline.readings, start, {}, &MeasureReading::at),
          timeline.readings.end()};
}

Comeback comeback_in(const Experiment& experiment, const Timeline& timeline) {
  const SteadyState& steady = experiment.steady_state;
  const auto disturbed = last_disturbance(experiment, timeline);
  Comeback comeback{.since = timeline.injected};
  bool was_missing = false;
  for (const MeasureReading& reading : readings_under_fault(timeline)) {
    if (!std::exchange(was_missing, !reading.value) && !reading.value) continue;
    if (!reading.value || !is_steady_value(steady, *reading.value, timeline.baseline.value_or(0))) {
      note_unsteady(comeback, reading);
      continue;
    }
    const Time since = comeback.since.value_or(reading.at);
    comeback.since = since;
    comeback.is_confirmed = disturbed && (comeback.has_dipped || !is_silence_blind(steady)) &&
                            reading.at >= std::max(since, *disturbed + steady.measure.lag) + steady.hold;
    if (comeback.is_confirmed) break;
  }
  return comeback;
}

}  // namespace backstay::chaos
