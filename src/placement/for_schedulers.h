#pragma once

#include <string>
#include <vector>

#include "placement/placement.h"

namespace backstay::placement {

// "n[5-8],n[1-2]": it expands to the hosts in their order.
std::string ordered_host_list(const std::vector<std::string>& hosts);

// Adds a warning to the placement if Slurm may not take them.
std::string sbatch_flags(Placement& placement, const topology::Topology& topology);

// The `affinity` of a pod's spec, as JSON.
std::string kubernetes_affinity(const Placement& placement);

}  // namespace backstay::placement
