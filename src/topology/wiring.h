#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/result.h"
#include "topology/topology.h"

namespace backstay::topology {

// Switches as they are cabled: a node may hang on several, and a switch may have several parents.
struct Wiring {
  struct Switch {
    std::string name;
    std::size_t level = 0;  // 0 if it has nodes; else above all its children, and below kMostLevels
    std::vector<std::size_t> nodes;
    std::vector<std::size_t> children;
  };

  std::vector<Switch> switches;
  std::vector<std::string> nodes;  // each on some switch
  std::vector<std::string> warnings;
  bool discovered = false;  // so levels are distances from the nodes, and the order of a list means nothing
};

// A draft for finish_forest(). Switches that serve mostly the same nodes become one domain.
Topology reduce_wiring(Wiring wiring, const std::string& path);

}  // namespace backstay::topology
