#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "topology/topology.h"

namespace backstay::fleet {

// By node, for those that have one.
struct Wiring {
  std::map<std::string, std::string> leaves;
  std::map<std::string, std::string> addresses;
  std::vector<std::string> warnings;
};

std::map<std::string, std::string> leaves_of(const topology::Topology& topology);

// From the first of the columns leaf, switch and rack that is there, and from `address`. Hosts take the
// spelling that they have in `nodes`.
[[nodiscard]] Result<Wiring> read_wiring_inventory(const std::string& path,
                                                   const std::vector<std::string>& nodes);

}  // namespace backstay::fleet
