#include "topology/ib_names.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "base/hosts.h"
#include "base/text.h"
#include "topology/name_lists.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

using Adapters = std::vector<const IbLinks::Adapter*>;

constexpr std::size_t kMostAdaptersOfHost = 40;
// What an adapter is called until its host names it, and what a host is called until someone names it.
constexpr std::array<std::string_view, 16> kDefaultNames{
    "mellanox", "nvidia", "qlogic",    "intel",  "voltaire", "infinihost", "connectx", "bluefield",
    "hca-1",    "mlx5_0", "localhost", "ubuntu", "debian",   "fedora",     "linux",    "unknown"};

// Empty if it names none. "n1.example.org mlx5_0" gives "n1", as Slurm would call it.
std::string_view host_in(std::string_view description) {
  const auto word = description.substr(0, description.find(' '));
  const auto host = has_digit(word.substr(0, 1)) ? word : word.substr(0, word.find('.'));
  const bool is_default = std::ranges::any_of(
      kDefaultNames, [&](std::string_view name) { return equal_ignoring_case(name, host); });
  const bool is_model = description.ends_with("Technologies") || contains(description, " ConnectX");
  return is_default || is_model || !is_host_name(host) ? "" : host;
}

void drop_repeats(Adapters& adapters) {
  const auto key = [](const auto* one) { return std::tie(one->description, one->port, one->guid); };
  std::ranges::sort(adapters, {}, key);
  adapters.erase(std::ranges::unique(adapters, {}, key).begin(), adapters.end());
}

// One host has no two adapters of one name, unless the site calls every adapter just by its host.
std::vector<bool> find_shared_names(const std::vector<Adapters>& hosts) {
  const auto label = [](const auto* one) { return std::tie(one->description, one->port); };
  std::vector<bool> shared;
  shared.reserve(hosts.size());
  for (const Adapters& own : hosts) shared.push_back(std::ranges::adjacent_find(own, {}, label) != own.end());
  if (2 * static_cast<std::size_t>(std::count(shared.begin(), shared.end(), true)) <= hosts.size())
    return shared;
  for (std::size_t i = 0; i < hosts.size(); ++i) shared[i] = hosts[i].size() > kMostAdaptersOfHost;
  return shared;
}

void warn_of_nameless(Adapters nameless, IbHosts& hosts, const std::string& path) {
  if (nameless.empty()) return;
  drop_repeats(nameless);
  NameNumbers kinds;
  for (const auto* one : nameless)
    kinds.add('"' + excerpt(one->description.substr(0, one->description.find(' '))) + '"');
  hosts.warnings.push_back(fmt::format("{}: left out {} whose descriptions name no one host: {}", path,
                                       counted(nameless.size(), "adapter"), some_of(kinds.names())));
}

// A host with fewer is no compute node, or has lost a cable.
void find_usual_links(IbHosts& hosts, const std::string& path) {
  std::map<std::size_t, std::vector<std::string>> by_links;
  for (std::size_t i = 0; i < hosts.links.size(); ++i) by_links[hosts.links[i]].push_back(hosts.names[i]);
  const auto usual =
      std::ranges::max_element(by_links, {}, [](const auto& with) { return with.second.size(); });
  if (usual != by_links.end()) hosts.usual_links = usual->first;
  std::vector<std::string> few;
  for (auto with = by_links.begin(); with != usual; ++with) {
    for (const std::string& name : with->second) few.push_back(fmt::format("{} ({})", name, with->first));
  }
  if (few.empty()) return;
  hosts.warnings.push_back(fmt::format(
      "{}: most hosts have {} links; these have fewer, so they lack a cable or are not compute nodes: {}",
      path, usual->first, some_of(few)));
}

// "MF0;leaf-04:MQM9701/U1" gives "leaf-04", and a director's "MF0;core:MCS8500/L01/U1" gives "core-L01".
std::string switch_in(std::string_view description) {
  if (!description.starts_with("MF0;"))
    return contains(description, "Mellanox") ? "" : std::string(description);
  const auto parts = split(description.substr(4), '/');
  std::string name(parts.front().substr(0, parts.front().find(':')));
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (parts[i] != "U1") name += fmt::format("-{}", parts[i]);
  }
  return name;
}

}  // namespace

IbHosts name_hosts(const IbLinks& links, const std::string& path) {
  IbHosts hosts;
  hosts.on_switch.resize(links.switches.size());
  hosts.adapters_on_switch.resize(links.switches.size());
  NameNumbers names;
  std::vector<Adapters> by_host;
  Adapters nameless;
  for (const IbLinks::Adapter& adapter : links.adapters) {
    if (contains(adapter.description, "Aggregation Node")) continue;  // SHARP's, inside the switch
    ++hosts.adapters_on_switch[adapter.on];
    const auto host = host_in(adapter.description);
    if (!host.empty() && !names.find(host)) by_host.emplace_back();
    (host.empty() ? nameless : by_host[names.add(host)]).push_back(&adapter);
  }
  std::ranges::for_each(by_host, drop_repeats);
  const auto shared = find_shared_names(by_host);
  for (const std::size_t host : natural_order(names.names())) {
    if (shared[host]) {
      std::ranges::copy(by_host[host], std::back_inserter(nameless));
      continue;
    }
    for (const auto* adapter : by_host[host]) hosts.on_switch[adapter->on].push_back(hosts.names.size());
    hosts.names.push_back(names.names()[host]);
    hosts.links.push_back(by_host[host].size());
  }
  warn_of_nameless(std::move(nameless), hosts, path);
  find_usual_links(hosts, path);
  return hosts;
}

std::vector<std::string> name_switches(const IbLinks& links) {
  std::vector<std::string> names;
  std::map<std::string, std::size_t> uses;
  for (const auto& one : links.switches) ++uses[names.emplace_back(switch_in(one.description))];
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty() || uses[names[i]] > 1) names[i] = fmt::format("S-{}", links.switches[i].guid);
  }
  return names;
}

}  // namespace backstay::topology
