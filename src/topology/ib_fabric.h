#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "topology/topology.h"

namespace backstay::topology {

// Of the output of ibnetdiscover. A draft for finish_forest().
[[nodiscard]] Result<Topology> draft_ib_fabric(std::string_view text, const std::string& path);

}  // namespace backstay::topology
