#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "topology/node_objects.h"
#include "topology/topology.h"

namespace backstay::topology {

// The labels that tell where a node is.
struct LabelKeys {
  std::vector<std::string> levels;  // widest first
  std::vector<std::string> nvlink;  // likewise; they go in wherever they nest
};

bool is_well_known_label(std::string_view key);
DomainKind kind_of_label(std::string_view key);
// Of each kind, the family of well-known labels that most of these nodes have.
LabelKeys choose_label_keys(const std::vector<NodeObject>& nodes);

}  // namespace backstay::topology
