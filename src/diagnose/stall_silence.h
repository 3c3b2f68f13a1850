#pragma once

#include <span>
#include <vector>

#include "diagnose/stall_groups.h"

namespace backstay {

// The ranks that are shown neither to wait nor to have got there, where that singles them out. A launcher
// kills ranks before they print, and logs go uncollected, so silence often proves nothing. Ascending.
std::vector<Rank> find_absent(const Scene& scene, std::span<const Blockage> blockages,
                              std::span<const RankRemark> remarks, const Roster& roster);

}  // namespace backstay
