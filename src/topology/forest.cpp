#include "topology/forest.h"

#include <algorithm>

#include "base/text.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

struct Sorter {
  std::vector<Domain> draft;
  Topology& sorted;
  bool too_deep = false;

  std::optional<std::size_t> move(std::size_t from, std::size_t depth) {
    too_deep = too_deep || depth >= kMostLevels;
    if (too_deep) return std::nullopt;
    Domain domain = std::move(draft[from]);
    domain.parent.reset();
    for (const std::size_t child : std::exchange(domain.children, {})) {
      if (const auto moved = move(child, depth + 1)) domain.children.push_back(*moved);
    }
    if (domain.children.empty() && domain.nodes.empty()) return std::nullopt;
    for (const std::size_t child : domain.children) sorted.domains[child].parent = sorted.domains.size();
    for (const std::size_t node : domain.nodes) sorted.nodes[node].leaf = sorted.domains.size();
    return add_domain(sorted, std::move(domain));
  }
};

void warn_of_roots(Topology& topology, const std::string& path) {
  std::vector<std::string> names;
  for (const std::size_t root : roots_of(topology)) names.push_back(excerpt(topology.domains[root].name));
  if (names.size() < 2) return;
  topology.warnings.push_back(
      fmt::format("{}: nothing joins {}, so no job can span two of them", path, some_of(names)));
}

}  // namespace

Result<Topology> finish_forest(Topology draft, const std::string& path) {
  if (draft.nodes.empty()) return fail("{}: names no nodes", path);
  std::vector<bool> is_child(draft.domains.size());
  for (const Domain& domain : draft.domains) {
    for (const std::size_t child : domain.children) is_child[child] = true;
  }
  Sorter sorter{.draft = std::exchange(draft.domains, {}), .sorted = draft};
  for (std::size_t i = 0; i < is_child.size(); ++i) {
    if (!is_child[i]) sorter.move(i, 0);
  }
  if (sorter.too_deep) return fail("{}: has more than {} levels", path, kMostLevels);
  warn_of_roots(draft, path);
  return draft;
}

std::size_t add_domain(Topology& draft, Domain domain) {
  draft.domains.push_back(std::move(domain));
  return draft.domains.size() - 1;
}

std::vector<std::size_t> roots_of(const Topology& topology) {
  std::vector<std::size_t> roots;
  for (std::size_t i = 0; i < topology.domains.size(); ++i) {
    if (!topology.domains[i].parent) roots.push_back(i);
  }
  return roots;
}

std::vector<std::size_t> nodes_below(const Topology& topology, std::size_t domain) {
  std::vector<std::size_t> nodes = topology.domains[domain].nodes;
  for (const std::size_t child : topology.domains[domain].children) {
    std::ranges::copy(nodes_below(topology, child), std::back_inserter(nodes));
  }
  return nodes;
}

std::vector<std::string> node_names(const Topology& topology, const std::vector<std::size_t>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const std::size_t node : nodes) names.push_back(topology.nodes[node].name);
  return names;
}

std::vector<std::size_t> levels_of(const Topology& topology) {
  std::vector<std::size_t> levels(topology.domains.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (const auto parent = topology.domains[i].parent)
      levels[*parent] = std::max(levels[*parent], levels[i] + 1);
  }
  return levels;
}

}  // namespace backstay::topology
