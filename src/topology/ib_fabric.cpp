#include "topology/ib_fabric.h"

#include <algorithm>

#include "base/text.h"
#include "topology/ib_names.h"
#include "topology/name_lists.h"
#include "topology/source_text.h"
#include "topology/wiring.h"

namespace backstay::topology {
namespace {

using Indexes = std::vector<std::size_t>;

// Switches that are farther from any host only join others.
constexpr std::size_t kTopLevel = 6;

// Renumbers the switches by name, so that the order of discovery does not show. Returns the names.
std::vector<std::string> sort_switches(IbLinks& links) {
  const auto names = name_switches(links);
  std::vector<std::string> sorted_names;
  std::vector<IbLinks::Switch> sorted;
  Indexes places(names.size());
  for (const std::size_t i : natural_order(names)) {
    places[i] = sorted.size();
    sorted.push_back(std::move(links.switches[i]));
    sorted_names.push_back(names[i]);
  }
  for (auto& adapter : links.adapters) adapter.on = places[adapter.on];
  for (auto& one : sorted) {
    for (std::size_t& neighbour : one.neighbours) neighbour = places[neighbour];
    std::ranges::sort(one.neighbours);
    one.neighbours.erase(std::ranges::unique(one.neighbours).begin(), one.neighbours.end());
  }
  links.switches = std::move(sorted);
  return sorted_names;
}

// A spine with a manager or a file server on it is no leaf: several of its neighbours have far more hosts.
Indexes find_leaves(const IbLinks& links, const Indexes& adapters) {
  Indexes leaves;
  for (std::size_t i = 0; i < adapters.size(); ++i) {
    const auto is_fuller = [&](std::size_t neighbour) { return adapters[neighbour] >= 2 * adapters[i]; };
    if (adapters[i] > 0 && std::ranges::count_if(links.switches[i].neighbours, is_fuller) < 2)
      leaves.push_back(i);
  }
  return leaves;
}

// All the switches that can be reached from `reached`, nearest first. Sets the distances of those that had
// none.
Indexes spread(const IbLinks& links, Indexes reached, std::vector<std::optional<std::size_t>>& distances) {
  for (const std::size_t i : reached) distances[i] = 0;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const std::size_t neighbour : links.switches[reached[next]].neighbours) {
      if (distances[neighbour]) continue;
      distances[neighbour] = distances[reached[next]].value_or(0) + 1;
      reached.push_back(neighbour);
    }
  }
  return reached;
}

void add_switches(const IbLinks& links, const IbHosts& hosts, const std::vector<std::string>& names,
                  Wiring& wiring) {
  std::vector<std::optional<std::size_t>> levels(names.size());
  spread(links, find_leaves(links, hosts.adapters_on_switch), levels);
  for (std::size_t i = 0; i < names.size(); ++i) {
    Wiring::Switch one{.name = names[i], .level = std::min(levels[i].value_or(kTopLevel), kTopLevel)};
    one.nodes = hosts.on_switch[i];
    for (const std::size_t neighbour : links.switches[i].neighbours) {
      if (levels[neighbour].value_or(kTopLevel) < one.level) one.children.push_back(neighbour);
    }
    wiring.switches.push_back(std::move(one));
  }
}

// A domain has either nodes or children, so the hosts of a spine get a leaf of their own.
void lower_hosts_of_spines(Wiring& wiring, const std::string& path) {
  std::vector<std::string> found;
  for (std::size_t i = 0, count = wiring.switches.size(); i < count; ++i) {
    Wiring::Switch& spine = wiring.switches[i];
    if (spine.level == 0 || spine.nodes.empty()) continue;
    for (const std::size_t node : spine.nodes)
      found.push_back(fmt::format("{} on {}", wiring.nodes[node], excerpt(spine.name)));
    spine.children.push_back(wiring.switches.size());
    Wiring::Switch leaf{.name = spine.name + "-hosts", .nodes = std::exchange(spine.nodes, {})};
    wiring.switches.push_back(std::move(leaf));
  }
  if (!found.empty())
    wiring.warnings.push_back(fmt::format("{}: hosts are cabled above the leaves: {}", path, some_of(found)));
}

// Traffic can cross any cable, so what is connected has a root even with no switch over it all, as in a
// dragonfly.
void add_roots(const IbLinks& links, Wiring& wiring) {
  std::vector<std::optional<std::size_t>> distances(links.switches.size());
  for (std::size_t i = 0; i < distances.size(); ++i) {
    if (distances[i]) continue;
    Indexes connected = spread(links, {i}, distances);
    std::ranges::sort(connected);
    wiring.switches.push_back({.name = "fabric", .level = kTopLevel + 1, .children = std::move(connected)});
  }
}

void warn_of_missing_switches(const IbLinks& links, Wiring& wiring, const std::string& path) {
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < links.switches.size(); ++i) {
    if (!links.switches[i].described) missing.push_back(excerpt(wiring.switches[i].name));
  }
  if (missing.empty()) return;
  wiring.warnings.push_back(
      fmt::format("{}: may be cut short, since it lists no ports for {}", path, some_of(missing)));
}

// Managers and file servers have a link or two, and a compute node with so few would hold a job back.
void mark_hosts_short_of_links(const IbHosts& hosts, Topology& draft) {
  for (std::size_t i = 0; i < draft.nodes.size(); ++i) {
    draft.nodes[i].lacks_links = hosts.links[i] < hosts.usual_links;
    if (2 * hosts.links[i] <= hosts.usual_links) draft.nodes[i].unavailable = "short of links";
  }
}

}  // namespace

Result<Topology> draft_ib_fabric(std::string_view text, const std::string& path) {
  auto links = parse_ib_links(text, path);
  if (!links) return fail(links.error());
  const auto names = sort_switches(*links);
  const IbHosts hosts = name_hosts(*links, path);
  if (hosts.names.empty()) {
    return fail(
        "{}: no adapter's description names a host; run rdma-ndd on the hosts, or give ibnetdiscover a "
        "--node-name-map",
        path);
  }
  if (hosts.names.size() > kMostNodes)
    return fail("{}: has more than {} hosts", path, with_commas(kMostNodes));
  Wiring wiring{.nodes = hosts.names, .warnings = hosts.warnings, .discovered = true};
  add_switches(*links, hosts, names, wiring);
  lower_hosts_of_spines(wiring, path);
  add_roots(*links, wiring);
  warn_of_missing_switches(*links, wiring, path);
  Topology draft = reduce_wiring(std::move(wiring), path);
  mark_hosts_short_of_links(hosts, draft);
  return draft;
}

}  // namespace backstay::topology
