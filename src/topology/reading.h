#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"
#include "topology/node_layout.h"
#include "topology/topology.h"

namespace backstay::topology {

struct ReadOptions {
  std::string name;                 // which entry of a topology.yaml; empty for the cluster's default
  std::vector<std::string> labels;  // Kubernetes label keys, widest first; empty for the well-known ones
};

// Tells the format by the content (see docs/topology.md). An error names the file, and the line where there
// is one. "-" is standard input.
[[nodiscard]] Result<Topology> read_topology(const std::string& path, const ReadOptions& options = {});
// Opens no file, and so refuses an Include.
[[nodiscard]] Result<Topology> parse_topology(std::string_view text, const std::string& path,
                                              const ReadOptions& options = {});

// For a caller that takes either a network or the inside of a node.
[[nodiscard]] Result<std::variant<Topology, NodeLayout>> read_topology_or_layout(const std::string& path,
                                                                                 const ReadOptions& options);

}  // namespace backstay::topology
