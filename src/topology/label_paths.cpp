#include "topology/label_paths.h"

#include <algorithm>
#include <map>

#include "topology/forest.h"
#include "topology/label_keys.h"

namespace backstay::topology {
namespace {

using Members = std::vector<std::size_t>;

// Numbers the domains that paths lead through. The root is 0.
class PathNumbers {
 public:
  std::size_t below(std::size_t parent, PathLabel label) {
    return numbers_.try_emplace({parent, label}, numbers_.size() + 1).first->second;
  }

 private:
  std::map<std::pair<std::size_t, PathLabel>, std::size_t> numbers_;
};

class Nester {
 public:
  Nester(std::vector<LabelPath>& paths, const std::vector<std::string_view>& values)
      : paths_(paths), domains_(paths.size()) {
    PathNumbers numbers;
    for (std::size_t node = 0; node < paths.size(); ++node) {
      if (values[node].empty()) continue;
      for (std::size_t domain = 0; const PathLabel& label : paths[node]) {
        domain = numbers.below(domain, label);
        domains_[node].push_back(domain);
        ++sizes_[domain];
      }
    }
  }

  // False if it had to split them. A member whose path ends early goes with the others.
  bool nest(PathLabel label, const Members& members, std::size_t depth) {
    std::map<std::size_t, Members> parts;
    Members ended;
    for (const std::size_t node : members)
      (depth < domains_[node].size() ? parts[domains_[node][depth]] : ended).push_back(node);
    const auto is_whole = [&](const auto& part) { return part.second.size() == sizes_[part.first]; };
    if (parts.size() != 1 && std::ranges::all_of(parts, is_whole)) {
      for (const std::size_t node : members)
        paths_[node].insert(std::next(paths_[node].begin(), static_cast<std::ptrdiff_t>(depth)), label);
      return true;
    }
    Members& first = parts.begin()->second;
    for (const std::size_t node : ended) {
      paths_[node].push_back(paths_[first.front()][depth]);
      first.push_back(node);
    }
    bool whole = parts.size() == 1;
    for (const auto& [domain, part] : parts) whole = nest(label, part, depth + 1) && whole;
    return whole;
  }

 private:
  std::vector<LabelPath>& paths_;
  std::vector<Members> domains_;              // on each node's path, as it was
  std::map<std::size_t, std::size_t> sizes_;  // of each domain: its nodes that have the label
};

// Nodes that lack the lower labels get a leaf beside those of the nodes that have them.
void add_leaves_for_unlabelled(Topology& draft) {
  for (std::size_t i = 0, count = draft.domains.size(); i < count; ++i) {
    if (draft.domains[i].children.empty() || draft.domains[i].nodes.empty()) continue;
    Domain leaf{.name = i == 0 ? "unlabelled" : draft.domains[i].name + "-other",
                .kind = DomainKind::kFlat,
                .nodes = std::exchange(draft.domains[i].nodes, {})};
    const std::size_t added = add_domain(draft, std::move(leaf));
    draft.domains[i].children.push_back(added);
  }
}

}  // namespace

std::vector<std::string> nest_label(std::vector<LabelPath>& paths, std::string_view key,
                                    const std::vector<std::string_view>& values) {
  std::map<std::string_view, Members> by_value;
  for (std::size_t node = 0; node < values.size(); ++node) {
    if (!values[node].empty()) by_value[values[node]].push_back(node);
  }
  Nester nester(paths, values);
  std::vector<std::string> split;
  for (const auto& [value, members] : by_value) {
    if (!nester.nest({key, value}, members, 0)) split.emplace_back(value);
  }
  return split;
}

void add_label_domains(Topology& draft, const std::vector<LabelPath>& paths) {
  draft.domains = {{.name = "all", .kind = DomainKind::kGroup}};
  PathNumbers numbers;
  for (std::size_t node = 0; node < paths.size(); ++node) {
    std::size_t domain = 0;
    for (const PathLabel& label : paths[node]) {
      const std::size_t parent = std::exchange(domain, numbers.below(domain, label));
      if (domain < draft.domains.size()) continue;
      add_domain(draft, {.name = std::string(label.value), .kind = kind_of_label(label.key)});
      draft.domains[parent].children.push_back(domain);
    }
    draft.domains[domain].nodes.push_back(node);
  }
  add_leaves_for_unlabelled(draft);
  Domain& root = draft.domains.front();
  if (root.children.empty()) root.kind = DomainKind::kFlat;
  if (root.children.size() == 1) root.children.clear();  // which drops it
}

}  // namespace backstay::topology
