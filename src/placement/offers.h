#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "placement/health.h"
#include "placement/job.h"

namespace backstay::placement {

// What each node of a topology, in its order, has for one job.
struct Offers {
  std::vector<std::optional<Offer>> offers;  // none if it is not free
  std::vector<std::vector<unsigned>> gpus;   // for a job that takes part of a node
  std::vector<bool> is_measured;
  std::vector<std::string> grounds;                          // of its risk
  std::map<std::string, std::vector<std::size_t>> left_out;  // the nodes that are not free, by the reason
};

Offers offers_for(const Job& job, const FleetHealth& health);

}  // namespace backstay::placement
