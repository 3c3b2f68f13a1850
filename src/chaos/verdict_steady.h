#pragma once

#include <span>

#include "chaos/outcome.h"

namespace backstay::chaos {

// In all of these, one missing reading between two others is passed over: a counter's file may be caught
// while it is rewritten.

bool is_steady_value(const SteadyState& steady, double value, double baseline);

struct SteadyStretch {
  Time since;
  double baseline = 0;  // the median
};
// If the last readings have been steady for so long.
std::optional<SteadyStretch> steady_stretch(const SteadyState& steady,
                                            std::span<const MeasureReading> readings, Duration length);

// The readings after the injection.
std::span<const MeasureReading> readings_under_fault(const Timeline& timeline);

struct Comeback {
  std::optional<Time> since;  // the start of the last steady stretch
  // It went on for the hold, by readings that show a time after the undo and after every other response.
  bool is_confirmed = false;
  bool has_dipped = false;
  std::optional<Time> last_unsteady;  // by a source that answered
  std::string trouble;                // if the source did not answer just before that stretch, or now
};
Comeback comeback_in(const Experiment& experiment, const Timeline& timeline);

// A run log says nothing of a job that hangs unnoticed, so its silence is no sign of health.
inline bool is_silence_blind(const SteadyState& steady) {
  return steady.measure.source == Measure::Source::kRunLog;
}

}  // namespace backstay::chaos
