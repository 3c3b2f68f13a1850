#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "topology/node_layout.h"

namespace backstay::placement {

struct FreeGpu {
  unsigned index = 0;
  double speed = 1;
};

struct GpuPick {
  std::vector<unsigned> gpus;  // ascending
  double speed = 1;            // of the slowest
  bool splits_numa = false;    // they lie on more NUMA nodes than so many GPUs need to
};

// In this order: none below floor_of_speed(); the fewest NUMA nodes; speed; the shortest links; the NUMA
// nodes that have least to spare. `layout` may be empty. Nothing if too few are free.
std::optional<GpuPick> pick_gpus(const topology::NodeLayout& layout, std::span<const FreeGpu> free,
                                 std::size_t count, bool seeks_slow);

// What goes with some GPUs. Each GPU has a fixed share of its NUMA node's cores, so jobs that are placed one
// after another never get the same.
struct Surroundings {
  std::vector<unsigned> numa_nodes;
  std::vector<unsigned> cpus;     // ascending
  std::vector<std::string> nics;  // the nearest to each GPU, each once
};

Surroundings surroundings_of(const topology::NodeLayout& layout, std::span<const unsigned> gpus);

}  // namespace backstay::placement
