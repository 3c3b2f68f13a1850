#include "placement/health_live.h"

#include <algorithm>

#include "base/text.h"

namespace backstay::placement {
namespace {

void add_node(const Json& node, NodeHealth& health) {
  health.is_vouched_for = true;
  health.add_state(state_word(node["state"].text));
  if (node["busy"].text == "true") health.add_state(kBusy);
  if (const auto speed = parse_double(node["speed"].text))
    health.add_speed(std::nullopt, std::clamp(*speed, 0.0, kMostSpeed));
  if (node["state"].text == "probation") health.doubt.add({Risk::kRaised, "on probation"});
  if (const auto* risk = std::ranges::find(kRiskNames, node["risk"].text); risk != kRiskNames.end())
    health.doubt.add(doubt_after_fault(static_cast<Risk>(risk - kRiskNames.begin())));
}

std::string_view state_of(const fleet::SeenNode& node) {
  if (node.hold != fleet::Hold::kNone) return kQuarantined;
  if (!node.others_hold.empty()) return "drained";
  if (!node.maintenance.empty()) return "maintenance";
  if (!node.up) return "down";
  return node.busy ? kBusy : "";
}

}  // namespace

Result<void> add_controller_health(const Json& document, const topology::Topology& topology,
                                   FleetHealth& health) {
  const NodeFinder finder(topology);
  bool knows_any = false;
  for (const Json& node : document["nodes"].items) {
    for (const std::size_t found : finder.find(node["name"].text)) {
      add_node(node, health.nodes[found]);
      knows_any = true;
    }
  }
  health.has_source = true;
  if (!knows_any) return fail("the controller knows no node of the topology; both must use the same names");
  return {};
}

Result<void> add_scheduler_states(std::span<const fleet::SeenNode> seen, const topology::Topology& topology,
                                  FleetHealth& health) {
  const NodeFinder finder(topology);
  std::vector<bool> is_known(topology.nodes.size());
  for (const fleet::SeenNode& node : seen) {
    for (const std::size_t found : finder.find(node.name)) {
      health.nodes[found].add_state(state_of(node));
      is_known[found] = true;
    }
  }
  if (std::ranges::count(is_known, true) == 0)
    return fail("the scheduler has no node of the topology; check the names, and any partition");
  for (std::size_t node = 0; node < is_known.size(); ++node) {
    if (!is_known[node]) health.nodes[node].add_state(kForeign);
  }
  return {};
}

}  // namespace backstay::placement
