#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "topology/topology.h"

namespace backstay::topology {

struct ReadOptions {
  std::string name;                 // which entry of a topology.yaml; empty for the cluster's default
  std::vector<std::string> labels;  // Kubernetes label keys, widest first; empty for the well-known ones
};

// Tells the format by the content (see docs/topology.md). An error names the file, and the line where there
// is one. "-" is standard input.
[[nodiscard]] Result<Topology> read_topology(const std::string& path, const ReadOptions& options = {});
[[nodiscard]] Result<Topology> parse_topology(std::string_view text, const std::string& path,
                                              const ReadOptions& options = {});

}  // namespace backstay::topology
