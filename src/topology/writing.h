#pragma once

#include <string>
#include <vector>

#include "topology/topology.h"

namespace backstay::topology {

// A host list that old versions of Slurm take too: nothing follows a range.
std::string slurm_host_list(std::vector<std::string> names);

// A topology.conf for topology/tree, with a switch for each domain.
std::string tree_conf(const Topology& topology);

struct BlockConf {
  std::string text;
  std::vector<std::string> left_out;  // nodes in no block
};

// A topology.conf for topology/block. The blocks are the NVLink domains or, with none of those, the leaves.
BlockConf block_conf(const Topology& topology);

}  // namespace backstay::topology
