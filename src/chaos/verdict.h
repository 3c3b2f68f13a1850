#pragma once

#include "chaos/outcome.h"

namespace backstay::chaos {

// Pure.
Outcome judge_experiment(Experiment experiment, Timeline timeline);

// Its parts, for a timeline with an injection.
Impact impact_of(const Experiment& experiment, const Timeline& timeline);
BlindSpot blind_spot_of(const Experiment& experiment, const Timeline& timeline, const Impact& impact);

}  // namespace backstay::chaos
