#include "topology/label_keys.h"

#include <algorithm>
#include <array>
#include <set>

namespace backstay::topology {
namespace {

struct Family {
  DomainKind kind;
  std::string_view prefix;
  std::array<std::string_view, 8> names;  // widest first
};

constexpr Family kPlaces{DomainKind::kGroup, "topology.kubernetes.io/", {"region", "zone"}};
// Of two that as many nodes have, the earlier is used.
constexpr std::array kFamilies{
    Family{DomainKind::kSwitch, "fabric.topograph.run/tier-", {"7", "6", "5", "4", "3", "2", "1", "0"}},
    Family{DomainKind::kSwitch,
           "network.topology.nvidia.com/",
           {"core", "datacenter", "spine", "leaf", "block"}},
    Family{DomainKind::kSwitch, "topology.k8s.aws/network-node-layer-", {"1", "2", "3", "4"}},
    Family{DomainKind::kSwitch, "cloud.google.com/gce-topology-", {"block", "subblock", "host"}},
    Family{DomainKind::kSwitch, "oci.oraclecloud.com/host.", {"network_block_id", "rack_id"}},
    Family{DomainKind::kGroup, "topology.k8s.aws/", {"capacity-block-id"}},
    Family{DomainKind::kNvlink, "accelerator.topograph.run/", {"domain", "sub-domain"}},
    Family{DomainKind::kNvlink, "network.topology.nvidia.com/", {"accelerator"}},
    Family{DomainKind::kNvlink, "nvidia.com/", {"gpu.clique"}},
    Family{DomainKind::kNvlink, "topology.k8s.aws/", {"ultraserver-id"}}};

bool is_of(const Family& family, std::string_view key) {
  return key.size() > family.prefix.size() && key.starts_with(family.prefix) &&
         std::ranges::count(family.names, key.substr(family.prefix.size())) > 0;
}

std::size_t count_values(const std::vector<NodeObject>& nodes, std::string_view key) {
  std::set<std::string_view> values;
  for (const NodeObject& node : nodes) values.insert(node.label(key));
  return values.size() - values.count("");
}

// Those of its keys that have at least so many values among the nodes.
std::vector<std::string> keys_in_use(const Family& family, const std::vector<NodeObject>& nodes,
                                     std::size_t least) {
  std::vector<std::string> keys;
  for (const auto name : family.names) {
    const auto key = fmt::format("{}{}", family.prefix, name);
    if (!name.empty() && count_values(nodes, key) >= least) keys.push_back(key);
  }
  return keys;
}

std::vector<std::string> commonest(const std::vector<NodeObject>& nodes, DomainKind kind) {
  const Family* best = nullptr;
  std::ptrdiff_t most = 0;
  for (const Family& family : kFamilies) {
    if (family.kind != kind) continue;
    const auto is_its = [&](const auto& label) {
      return !label.second.empty() && is_of(family, label.first);
    };
    const auto count = std::ranges::count_if(
        nodes, [&](const NodeObject& node) { return std::ranges::any_of(node.labels, is_its); });
    if (count > most) best = &family;
    most = std::max(most, count);
  }
  return best == nullptr ? std::vector<std::string>() : keys_in_use(*best, nodes, 1);
}

}  // namespace

bool is_well_known_label(std::string_view key) {
  return is_of(kPlaces, key) ||
         std::ranges::any_of(kFamilies, [&](const Family& one) { return is_of(one, key); });
}

DomainKind kind_of_label(std::string_view key) {
  const auto* const family =
      std::ranges::find_if(kFamilies, [&](const Family& one) { return is_of(one, key); });
  return family == kFamilies.end() ? DomainKind::kGroup : family->kind;
}

LabelKeys choose_label_keys(const std::vector<NodeObject>& nodes) {
  LabelKeys keys{.levels = keys_in_use(kPlaces, nodes, 2), .nvlink = commonest(nodes, DomainKind::kNvlink)};
  auto network = commonest(nodes, DomainKind::kSwitch);
  if (network.empty()) network = commonest(nodes, DomainKind::kGroup);
  std::ranges::move(network, std::back_inserter(keys.levels));
  return keys;
}

}  // namespace backstay::topology
