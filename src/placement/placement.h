#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "placement/health.h"
#include "placement/job.h"
#include "placement/part_node.h"

namespace backstay::placement {

struct Member {
  std::string host;
  std::string leaf;
  std::optional<double> speed;  // none if it was never measured
  Risk risk = Risk::kLow;
  std::vector<unsigned> gpus;  // none if the job takes the whole node
  Surroundings surroundings;
};

struct Reason {
  std::string topic;  // one word
  std::string text;
};

struct LeftOut {
  std::string reason;
  std::vector<std::string> hosts;
};

struct Placement {
  std::vector<Member> members;  // in rank order
  std::string top;              // the lowest domain that holds them all
  std::size_t leaves = 0;
  bool is_tolerant = false;
  Cost cost;
  std::vector<Reason> reasons;
  std::vector<LeftOut> left_out;
  std::vector<std::string> warnings;

  std::vector<std::string> hosts() const;
};

// `health` is that of `topology`. The error says why nothing fits.
[[nodiscard]] Result<Placement> place(const topology::Topology& topology, const FleetHealth& health,
                                      const Job& job);

}  // namespace backstay::placement
