#pragma once

#include <optional>
#include <span>
#include <string>

#include "placement/health.h"
#include "records/run_log.h"

namespace backstay::placement {

struct Sensitivity {
  bool is_tolerant = false;
  std::string basis = "by default";  // ends "It is sensitive to laggards, ..."
};

// From how a job's pace followed its slowest node, or else from how long it waits for data. Where the
// attempts do not tell, it is sensitive.
Sensitivity learn_sensitivity(std::span<const RunLog::Attempt> attempts, const topology::Topology& topology,
                              const FleetHealth& health);

}  // namespace backstay::placement
