#pragma once

#include "cli/command.h"
#include "placement/health.h"
#include "placement/job.h"

namespace backstay {

// From every source that the arguments name.
[[nodiscard]] Result<placement::FleetHealth> fleet_health_from(const Arguments& arguments,
                                                               const topology::Topology& topology);
// Adds the warnings of the files that it reads to those of `health`.
[[nodiscard]] Result<placement::Job> job_from(const Arguments& arguments, const topology::Topology& topology,
                                              placement::FleetHealth& health);

}  // namespace backstay
