#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "base/hosts.h"
#include "base/text.h"
#include "topology/forest.h"
#include "topology/reading.h"

namespace backstay::topology {

// Whether it keeps the promises of topology.h.
inline bool is_sound(const Topology& topology) {
  std::multiset<std::string> names;
  for (std::size_t i = 0; i < topology.domains.size(); ++i) {
    const Domain& domain = topology.domains[i];
    const auto is_its_child = [&](std::size_t child) {
      return child < i && topology.domains[child].parent == i;
    };
    if (domain.children.empty() == domain.nodes.empty() ||
        !std::ranges::all_of(domain.children, is_its_child))
      return false;
    for (const std::size_t node : domain.nodes) {
      if (topology.nodes.at(node).leaf != i) return false;
      names.insert(topology.nodes[node].name);
    }
  }
  return names.size() == topology.nodes.size() && std::ranges::adjacent_find(names) == names.end() &&
         std::ranges::max(levels_of(topology)) < kMostLevels;
}

inline std::string outline_of(const Topology& topology, const std::vector<std::size_t>& domains, bool bare) {
  std::vector<std::string> parts;
  for (const std::size_t i : domains) {
    const Domain& domain = topology.domains[i];
    std::vector<std::string> nodes;
    for (const std::size_t node : domain.nodes) nodes.push_back(topology.nodes[node].name);
    if (bare) std::ranges::sort(nodes, natural_less);
    parts.push_back(fmt::format("{}({}{})", bare ? "" : domain.name, join(nodes, ","),
                                outline_of(topology, domain.children, bare)));
  }
  if (bare) std::ranges::sort(parts);
  return join(parts, " ");
}

// "((n1,n2) (n3))": without names, and sorted.
inline std::string bare_outline(const Topology& topology) {
  return outline_of(topology, roots_of(topology), true);
}

// "top(s1(n1,n2) s2(n3))", or the error.
inline std::string outline(const Result<Topology>& read) {
  if (!read) return read.error().message;
  return is_sound(*read) ? outline_of(*read, roots_of(*read), false) : "not sound";
}

inline std::string outline(std::string_view text, const ReadOptions& options = {}) {
  return outline(parse_topology(text, "f", options));
}

inline std::string warnings_of(std::string_view text) {
  return join(parse_topology(text, "f").value().warnings, "\n");
}

}  // namespace backstay::topology
