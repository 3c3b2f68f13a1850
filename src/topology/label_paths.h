#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "topology/topology.h"

namespace backstay::topology {

struct PathLabel {
  std::string_view key;
  std::string_view value;

  auto operator<=>(const PathLabel&) const = default;
};

// A node's domains, widest first. A value means one domain only under one path.
using LabelPath = std::vector<PathLabel>;

// Puts a label into the path of each node that has a value for it, as high as it nests: below the domains
// that hold all its nodes, and above those that it holds whole. Returns the values that cross domains, and
// had to be split.
std::vector<std::string> nest_label(std::vector<LabelPath>& paths, std::string_view key,
                                    const std::vector<std::string_view>& values);

// Gives a draft, whose nodes these paths are of, its domains under one root.
void add_label_domains(Topology& draft, const std::vector<LabelPath>& paths);

}  // namespace backstay::topology
