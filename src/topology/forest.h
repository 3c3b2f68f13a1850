#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/result.h"
#include "topology/topology.h"

namespace backstay::topology {

// Makes a draft keep the promises of Topology. The draft gives only each domain's `children` or `nodes`, in
// any order of domains; those without a node below them are dropped. Refuses a draft with no nodes or too
// many levels, and warns of several roots.
[[nodiscard]] Result<Topology> finish_forest(Topology draft, const std::string& path);

// Returns its place.
std::size_t add_domain(Topology& draft, Domain domain);

std::vector<std::size_t> roots_of(const Topology& topology);
// The nodes below a domain, leaf by leaf.
std::vector<std::size_t> nodes_below(const Topology& topology, std::size_t domain);
std::vector<std::string> node_names(const Topology& topology, const std::vector<std::size_t>& nodes);
// For each domain: 0 for a leaf, else one more than its highest child.
std::vector<std::size_t> levels_of(const Topology& topology);

}  // namespace backstay::topology
