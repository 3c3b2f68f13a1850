#include "topology/wiring.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "topology/forest.h"
#include "topology/peers.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

using Numbers = std::vector<std::size_t>;

// Of links followed in looking for a switch over several roots. No real fabric comes near it.
constexpr std::size_t kMostSteps = 20'000'000;

class Reducer {
 public:
  Reducer(Wiring wiring, const std::string& path)
      : wiring_(std::move(wiring)), path_(path), domain_of_(wiring_.switches.size()) {
    draft_.warnings = std::move(wiring_.warnings);
    for (std::string& name : wiring_.nodes) draft_.nodes.push_back({.name = std::move(name)});
  }

  Topology reduce() {
    std::map<std::size_t, Numbers> levels;
    for (std::size_t i = 0; i < wiring_.switches.size(); ++i) levels[wiring_.switches[i].level].push_back(i);
    for (const auto& [level, switches] : levels) add_level(switches, level);
    join_roots();
    return std::move(draft_);
  }

 private:
  std::size_t root_of(std::size_t domain) const {
    while (const auto parent = draft_.domains[domain].parent) domain = *parent;
    return domain;
  }

  // Its nodes, or the roots so far of its children; none twice.
  Numbers members_of(std::size_t i) {
    Numbers members = wiring_.switches[i].nodes;
    for (const std::size_t child : wiring_.switches[i].children) {
      if (const auto domain = domain_of_[child]) members.push_back(root_of(*domain));
    }
    last_seen_.resize(std::max(draft_.nodes.size(), draft_.domains.size()));
    std::erase_if(members, [&](std::size_t member) { return std::exchange(last_seen_[member], i) == i; });
    return members;
  }

  void add_level(const Numbers& switches, std::size_t level) {
    const bool are_leaves = level == 0;
    std::vector<Numbers> served;
    for (const std::size_t i : switches) {
      served.push_back(members_of(i));
      // An empty leaf seems to lie above its spines, and must not outvote the switches that do.
      if (wiring_.discovered && level > 1 && served.back().size() == 1) served.back().clear();
    }
    // The smaller of two leaves says more of where a node is. The larger of two spines joins more.
    const auto grouping = group_peers(served, are_leaves ? Tie::kToSmaller : Tie::kToLarger);
    for (const Peers& peers : grouping.groups) add_peers(peers, switches, are_leaves);
    if (are_leaves) warn_of_leaves(grouping, switches);
  }

  void add_peers(const Peers& peers, const Numbers& switches, bool are_leaves) {
    Domain domain;
    for (const std::size_t i : peers.switches) {
      domain.switches.push_back(wiring_.switches[switches[i]].name);
      domain_of_[switches[i]] = draft_.domains.size();
    }
    domain.name = domain.switches.front();
    if (peers.switches.size() > 1) domain.name += fmt::format("+{}", peers.switches.size() - 1);
    if (peers.switches.size() == 1) domain.switches.clear();
    Numbers members = peers.members;
    if (wiring_.discovered) std::ranges::sort(members);
    if (are_leaves) domain.nodes = members;
    const std::size_t added = add_domain(draft_, std::move(domain));
    for (const std::size_t member : members) {
      if (are_leaves) draft_.nodes[member].leaf = added;
      if (!are_leaves) adopt(added, member);
    }
  }

  void adopt(std::size_t parent, std::size_t child) {
    draft_.domains[parent].children.push_back(child);
    draft_.domains[child].parent = parent;
  }

  void warn_of_leaves(const PeerGrouping& grouping, const Numbers& switches) {
    const auto name = [&](std::size_t i) { return excerpt(wiring_.switches[switches[i]].name); };
    std::vector<std::string> strays;
    std::set<std::size_t> told;
    for (const auto& [node, to] : grouping.strays) {
      if (told.insert(node).second)
        strays.push_back(fmt::format("{} on {}", draft_.nodes[node].name, name(to)));
    }
    if (!strays.empty()) {
      draft_.warnings.push_back(fmt::format(
          "{}: a node under several leaves counts where most of its links go, which leaves out {}", path_,
          some_of(strays)));
    }
    std::vector<std::string> crossing;
    crossing.reserve(grouping.crossing.size());
    for (const std::size_t i : grouping.crossing) crossing.push_back(name(i));
    if (!crossing.empty()) {
      draft_.warnings.push_back(
          fmt::format("{}: not counted as leaves, since their nodes belong to several others: {}", path_,
                      some_of(crossing)));
    }
  }

  // Votes can part what one switch reaches whole. A job may span that, so it gets a common root.
  void join_roots() {
    std::vector<bool> is_child(wiring_.switches.size());
    for (const auto& one : wiring_.switches) {
      for (const std::size_t child : one.children) is_child[child] = true;
    }
    sizes_.resize(draft_.domains.size());
    for (const Node& node : draft_.nodes) ++sizes_[root_of(node.leaf)];
    visited_switches_.resize(wiring_.switches.size());
    visited_nodes_.resize(draft_.nodes.size());
    for (std::size_t top = 0; top < is_child.size() && steps_ < kMostSteps; ++top) {
      if (sizes_[root_of(draft_.nodes.front().leaf)] == draft_.nodes.size()) return;
      if (!is_child[top]) join_below(top);
    }
  }

  void count_reached(std::size_t i, std::size_t top, std::map<std::size_t, std::size_t>& by_root) {
    ++steps_;
    if (std::exchange(visited_switches_[i], top) == top) return;
    for (const std::size_t child : wiring_.switches[i].children) count_reached(child, top, by_root);
    for (const std::size_t node : wiring_.switches[i].nodes) {
      if (std::exchange(visited_nodes_[node], top) != top) ++by_root[root_of(draft_.nodes[node].leaf)];
    }
    steps_ += wiring_.switches[i].nodes.size();
  }

  void join_below(std::size_t top) {
    std::map<std::size_t, std::size_t> reached;
    count_reached(top, top, reached);
    std::erase_if(reached, [&](const auto& root) { return root.second < sizes_[root.first]; });
    if (reached.size() < 2) return;
    auto parent = domain_of_[top];
    if (!parent || !reached.contains(*parent) || !draft_.domains[*parent].nodes.empty()) {
      parent = add_domain(draft_, {.name = wiring_.switches[top].name});
      sizes_.push_back(0);
    }
    reached.erase(*parent);
    for (const auto& [root, size] : reached) {
      adopt(*parent, root);
      sizes_[*parent] += size;
      steps_ += size;
    }
  }

  Wiring wiring_;
  const std::string& path_;
  Topology draft_;
  std::vector<std::optional<std::size_t>> domain_of_;  // by switch
  std::vector<std::optional<std::size_t>> last_seen_;  // by member: the switch that last listed it
  Numbers sizes_;                                      // by root: its nodes
  std::vector<std::optional<std::size_t>> visited_switches_;
  std::vector<std::optional<std::size_t>> visited_nodes_;
  std::size_t steps_ = 0;
};

}  // namespace

Topology reduce_wiring(Wiring wiring, const std::string& path) {
  if (wiring.nodes.empty()) return {};
  return Reducer(std::move(wiring), path).reduce();
}

}  // namespace backstay::topology
