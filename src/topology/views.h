#pragma once

#include <string>

#include "topology/node_layout.h"
#include "topology/topology.h"
#include "view/page.h"

namespace backstay::topology {

// Of a large tree, only the first few children of each domain.
void write_page(Page& page, const Topology& topology);
void write_page(Page& page, const NodeLayout& layout);

// Both are backstay.topology/1; see docs/topology.md.
std::string to_json(const Topology& topology);
std::string to_json(const NodeLayout& layout);

}  // namespace backstay::topology
