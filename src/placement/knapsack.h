#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "placement/cost.h"

namespace backstay::placement {

struct Choice {
  std::vector<std::size_t> nodes;
  double cost = 0;  // all but that of the slowest member
};

// Finds the cheapest placement among the nodes of at least some speed, exactly. Each domain gets a table of
// the least cost of taking 0, 1, 2... nodes from it, made from those of its children. That takes time in
// proportion to the nodes of the cluster times those of the job.
class Knapsack {
 public:
  explicit Knapsack(const Costs& costs);
  // Nothing if no tree has enough such nodes. Thread-safe.
  std::optional<Choice> cheapest(int least_percent) const;

 private:
  struct Item {
    std::size_t node = 0;
    int percent = 0;
    double cost = 0;
  };
  class Tables;

  const Costs& costs_;
  std::vector<std::vector<Item>> items_;  // of each leaf, cheapest first
};

}  // namespace backstay::placement
