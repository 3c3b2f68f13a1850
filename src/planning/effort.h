#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "base/result.h"
#include "planning/timeline.h"

namespace backstay::planning {

inline constexpr std::size_t kUsualRuns = 1000;

// These keep any plan to seconds. They count faults and never read a clock, so the answer is the same
// anywhere.

// Whether a draw could be made at all within the limit of one run.
bool is_affordable(const FaultSource& source);

// Sets the runs, and cuts the duration if one run would be too long, for a scenario that is to be simulated
// with each of these sources. Fails if `runs` is given and would take too long.
[[nodiscard]] Result<Scenario> within_means(Scenario scenario, std::span<const FaultSource> sources,
                                            std::optional<std::size_t> runs);

// The same with no more runs than a mean needs.
Scenario with_few_runs(Scenario scenario);

}  // namespace backstay::planning
