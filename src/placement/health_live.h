#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "cluster/scheduler.h"
#include "formats/json.h"
#include "placement/health.h"

namespace backstay::placement {

// Each adds to `health`, which is that of `topology`, and fails if it knows none of its nodes.

// From a "backstay.nodes/1".
[[nodiscard]] Result<void> add_controller_health(const Json& document, const topology::Topology& topology,
                                                 FleetHealth& health);
// A node that the scheduler does not have can take no job.
[[nodiscard]] Result<void> add_scheduler_states(std::span<const fleet::SeenNode> seen,
                                                const topology::Topology& topology, FleetHealth& health);

}  // namespace backstay::placement
