#pragma once

#include <span>
#include <string>
#include <vector>

#include "placement/offers.h"
#include "placement/placement.h"

namespace backstay::placement {

// How far apart some nodes are.
struct Reach {
  std::size_t top = 0;
  std::size_t leaves = 0;
};

Reach reach_of(const topology::Topology& topology, std::span<const std::size_t> nodes);

// Why these nodes were chosen.
std::vector<Reason> reasons_for(std::span<const std::size_t> nodes, const Costs& costs, const Offers& all,
                                const Job& job);

// "4 busy (n[1-4]), 1 quarantined (n9)"
std::string in_words(std::span<const LeftOut> groups);

}  // namespace backstay::placement
