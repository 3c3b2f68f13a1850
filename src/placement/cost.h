#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "records/node_health.h"
#include "topology/topology.h"

namespace backstay::placement {

// The cost of a placement, as docs/place-cost.md states it. A point stands for about 1% of the job's pace.

inline constexpr double kDefaultLevelCost = 5;

// A job takes nothing slower while it has the choice. A node at under half speed is broken, not slow.
constexpr double floor_of_speed(bool seeks_slow) { return seeks_slow ? 0.5 : kLaggardBelow; }

// A free node, as this job would have it.
struct Offer {
  double speed = 1;
  Risk risk = Risk::kLow;
  bool is_allowed = true;    // false for a laggard that the job can do without
  bool splits_numa = false;  // its GPUs would lie on more NUMA nodes than they need to
  double share_left = 0;     // of its GPUs, free and not taken
};

struct Demand {
  std::size_t nodes = 1;
  bool seeks_slow = false;  // the job is tolerant, or of low priority
  double level_cost = kDefaultLevelCost;
};

struct Cost {
  double path = 0;
  double switches = 0;
  double speed = 0;
  double risk = 0;
  double numa = 0;
  double fragments = 0;

  double total() const { return path + switches + speed + risk + numa + fragments; }
};

// The terms of the cost. Each is a multiple of a small power of two, so sums are exact in any order, and
// placements that cost the same compare as equal.
class Costs {
 public:
  // `offers` has an item for each node of the topology. Both must outlive this.
  Costs(const topology::Topology& topology, std::span<const std::optional<Offer>> offers, Demand demand);

  const topology::Topology& topology() const { return topology_; }
  std::span<const std::optional<Offer>> offers() const { return offers_; }
  const Demand& demand() const { return demand_; }
  std::size_t height(std::size_t domain) const { return heights_[domain]; }
  // Whether its nodes share an NVLink domain, or a block of Slurm's, which mostly stands for one.
  bool is_tight(std::size_t domain) const { return is_tight_[domain]; }
  std::size_t free_in(std::size_t domain) const { return free_[domain]; }

  // Of taking one node.
  Cost of_node(std::size_t node) const;
  // Of having `taken` nodes in a domain that the job's traffic passes.
  double of_domain(std::size_t domain, std::size_t taken) const;
  // Of the domain being the lowest that holds the whole job: the path, and the fragments above.
  double of_top(std::size_t domain) const;
  // Of the slowest member having this speed, in whole percent.
  double of_slowest(int percent) const;
  // Of a whole placement, within one tree.
  Cost of_nodes(std::span<const std::size_t> nodes) const;

 private:
  double of_path(std::size_t top) const;
  double of_fragment(std::size_t domain, std::size_t taken) const;

  const topology::Topology& topology_;
  std::span<const std::optional<Offer>> offers_;
  Demand demand_;
  std::vector<std::size_t> heights_;   // of each domain; a leaf's is 0
  std::vector<std::size_t> free_;      // in each domain
  std::vector<double> per_node_left_;  // by height
  std::vector<bool> is_tight_;
  bool has_tight_ = false;
  double per_switch_ = 0;
};

// Differences below 1% are within the noise of a measurement.
int whole_percent(double speed);

// How many of these nodes lie in each domain.
std::vector<std::size_t> count_by_domain(const topology::Topology& topology,
                                         std::span<const std::size_t> nodes);
// The lowest domain that holds all `size` of the nodes so counted.
std::size_t top_domain(std::span<const std::size_t> counts, std::size_t size);

}  // namespace backstay::placement
