#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "placement/cost.h"

namespace backstay::placement {

// The nodes of least cost, in rank order; nothing if no tree has enough that are allowed.
std::optional<std::vector<std::size_t>> cheapest_nodes(const Costs& costs);

}  // namespace backstay::placement
