#pragma once

#include <string_view>
#include <vector>

#include "health/check.h"
#include "records/injection_marker.h"

// Tells what a chaos experiment caused from what is real. docs/chaos-markers.md has the rules.
namespace backstay::health {

// A marker, under its run's id.
inline constexpr std::string_view kInjectionKind = "injection";
// A fault that shows no time of its own, as it stood at the look before.
inline constexpr std::string_view kLatchedKind = "latched_fault";

Reading reading_of_marker(const InjectionMarker& marker, Time now);
Reading reading_of_latched(const Finding& fault, Time now);

// The checks of counters and flags that stay set once their cause has gone.
const std::vector<std::string>& latching_checks();

// The markers among some readings.
class Injections {
 public:
  explicit Injections(const Readings& readings);

  // Whether one names the component, and the glyph or the check, at some time between these two.
  bool explain(const Finding& finding, Time from, Time until) const;
  bool explain(const Finding& finding, Time time) const { return explain(finding, time, time); }

 private:
  std::vector<InjectionMarker> markers_;
};

// A probe measures the whole node, so it is known by the kind of fault and not by a component.
std::optional<Time> end_of_drill_that_probes_feel(const Readings& readings);

// For a fault whose check has not said so by the times of its events.
void mark_if_injected(const Case& evidence, Finding& fault);

}  // namespace backstay::health
