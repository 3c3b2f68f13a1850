#pragma once

#include "chaos/outcome.h"
#include "view/html.h"

namespace backstay::chaos {

// A lane for each thing that happened, and for each deadline that was missed.
Html response_timeline(const Outcome& outcome);
// The steady state's measure against time. Empty if it has fewer than two readings.
Html measure_curve(const Outcome& outcome);

}  // namespace backstay::chaos
