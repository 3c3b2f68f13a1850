#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "placement/cost.h"
#include "placement/sensitivity.h"
#include "topology/node_layout.h"

namespace backstay::placement {

struct Job {
  std::size_t nodes = 1;
  std::optional<std::size_t> gpus_per_node;  // none for whole nodes
  topology::NodeLayout layout;               // of every node; may be empty
  Sensitivity sensitivity;
  bool is_low_priority = false;
  double least_speed = 0;
  double level_cost = kDefaultLevelCost;
  std::vector<std::string> allowed_states;  // never "quarantined"

  Demand demand() const { return {nodes, sensitivity.is_tolerant || is_low_priority, level_cost}; }
};

}  // namespace backstay::placement
