#include "topology/node_objects.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/hosts.h"
#include "base/text.h"
#include "topology/name_lists.h"
#include "topology/source_text.h"
#include "topology/topology.h"

namespace backstay::topology {

enum class NodeCollector::Spot : std::uint8_t {
  kObject,
  kItems,
  kKind,
  kMetadata,
  kName,
  kLabels,
  kLabel,
  kSpec,
  kUnschedulable,
  kTaints,
  kTaint,
  kStatus,
  kConditions,
  kCondition,
  kAllocatable,
  kGpus,
  kFirst,
  kSecond
};

namespace {

using enum NodeCollector::Spot;

// As in cluster/kubernetes_objects.h, which this folder may not include.
constexpr std::string_view kOurTaint = "backstay/hold";
constexpr std::size_t kDeepestList = 4;

struct Move {
  NodeCollector::Spot from;
  std::string_view key;
  NodeCollector::Spot to;
};

constexpr std::array kMoves{Move{kObject, "", kObject},
                            Move{kObject, "items", kItems},
                            Move{kItems, "", kObject},
                            Move{kObject, "kind", kKind},
                            Move{kObject, "metadata", kMetadata},
                            Move{kMetadata, "name", kName},
                            Move{kMetadata, "labels", kLabels},
                            Move{kObject, "spec", kSpec},
                            Move{kSpec, "unschedulable", kUnschedulable},
                            Move{kSpec, "taints", kTaints},
                            Move{kTaints, "", kTaint},
                            Move{kTaint, "key", kFirst},
                            Move{kTaint, "value", kSecond},
                            Move{kObject, "status", kStatus},
                            Move{kStatus, "conditions", kConditions},
                            Move{kStatus, "allocatable", kAllocatable},
                            Move{kConditions, "", kCondition},
                            Move{kCondition, "type", kFirst},
                            Move{kCondition, "status", kSecond}};

std::optional<NodeCollector::Spot> move_from(NodeCollector::Spot from, std::string_view key) {
  for (const Move& move : kMoves) {
    if (move.from == from && move.key == key) return move.to;
  }
  return std::nullopt;
}

bool is_gpu_resource(std::string_view name) {
  return contains(name, "/gpu") || name.starts_with("gpu.") || name.starts_with("nvidia.com/mig-");
}

// The server writes a thousand as "1k", and GPUs that are shared out in slices come to that many.
std::uint64_t read_quantity(std::string_view quantity) {
  if (!quantity.ends_with('k')) return parse_u64(quantity).value_or(0);
  return parse_u64(quantity.substr(0, quantity.size() - 1)).value_or(0) * 1000;
}

// The one taint of others that no training job tolerates.
bool is_of_control_plane(std::string_view taint) {
  return taint == "node-role.kubernetes.io/control-plane" || taint == "node-role.kubernetes.io/master";
}

// A pod that asks for a whole node's GPUs would wait for ever on one that has lost some. With no GPU on any
// node, they may be handed out by claims, which a Node does not show.
void mark_nodes_short_of_gpus(std::vector<NodeObject>& nodes) {
  std::map<std::uint64_t, std::size_t, std::greater<>> with_count;
  for (const NodeObject& node : nodes) with_count[node.gpus] += node.gpus > 0 ? 1 : 0;
  const auto usual = std::ranges::max_element(with_count, {}, [](const auto& with) { return with.second; });
  for (NodeObject& node : nodes) {
    if (node.gpus < usual->first && node.unavailable.empty())
      node.unavailable = node.gpus == 0 ? "without GPUs" : "short of GPUs";
  }
}

}  // namespace

std::string_view NodeObject::label(std::string_view key) const {
  const auto found =
      std::ranges::find(labels, key, [](const auto& one) { return std::string_view(one.first); });
  return found == labels.end() ? std::string_view() : found->second;
}

bool NodeCollector::enter(std::string_view key, std::size_t offset) {
  auto spot = spots_.empty() ? kObject : move_from(spots_.back(), key);
  if (!spots_.empty() && spots_.back() == kLabels && wants_label_(key)) spot = kLabel;
  if (!spots_.empty() && spots_.back() == kAllocatable && is_gpu_resource(key)) spot = kGpus;
  if (!spot || (spot == kObject && open_.size() == kDeepestList)) return false;
  if ((spot == kObject || spot == kItems) && !open_.empty()) open_.back().is_list = true;
  if (spot == kObject) open_.push_back({.node = {.offset = offset}});
  if (spot == kLabel) open_.back().node.labels.emplace_back(key, "");
  if (spot == kTaint || spot == kCondition) first_ = second_ = "";
  spots_.push_back(*spot);
  return true;
}

void NodeCollector::scalar(std::string_view text) {
  const Spot spot = spots_.back();
  if (spot == kKind) open_.back().kind = text;
  if (spot == kName) open_.back().node.name = text;
  if (spot == kLabel) open_.back().node.labels.back().second = text;
  if (spot == kUnschedulable && equal_ignoring_case(text, "true")) add_reason("cordoned");
  if (spot == kGpus) open_.back().node.gpus = std::max(open_.back().node.gpus, read_quantity(text));
  if (spot == kFirst) first_ = text;
  if (spot == kSecond) second_ = text;
}

void NodeCollector::leave() {
  const Spot spot = spots_.back();
  spots_.pop_back();
  if (spot == kTaint && first_ == kOurTaint)
    add_reason(second_.empty() ? "held by backstay" : fmt::format("held by backstay ({})", excerpt(second_)));
  if (spot == kTaint && is_of_control_plane(first_)) add_reason("control plane");
  if (spot == kCondition && first_ == "Ready" && !equal_ignoring_case(second_, "true"))
    add_reason("not Ready");
  if (spot == kObject) close_object();
}

void NodeCollector::close_object() {
  Open object = std::move(open_.back());
  open_.pop_back();
  const bool is_nothing = open_.empty() && object.kind.empty() && object.node.name.empty();
  if (object.is_list || is_nothing || problem_) return;
  const auto refuse = [&](const std::string& cause) { problem_.emplace(object.node.offset, cause); };
  if (!object.kind.empty() && object.kind != "Node") {
    refuse(fmt::format("expected a Node, found a {}; give the output of `kubectl get nodes -o json`",
                       excerpt(object.kind)));
  } else if (!is_host_name(object.node.name)) {
    refuse(fmt::format("expected a node's name in metadata.name, found \"{}\"", excerpt(object.node.name)));
  } else if (nodes_.size() == kMostNodes) {
    refuse(fmt::format("more than {} nodes", with_commas(kMostNodes)));
  } else {
    object.node.unavailable = join({object.reasons.begin(), object.reasons.end()}, ", ");
    nodes_.push_back(std::move(object.node));
  }
}

Result<std::vector<NodeObject>> NodeCollector::finish(std::string_view text, const std::string& path) {
  if (problem_) return fail("{}:{}: {}", path, line_at(text, problem_->first), problem_->second);
  NameNumbers names;
  for (const NodeObject& node : nodes_) {
    if (const auto first = names.find(node.name)) {
      return fail("{}:{}: node \"{}\" is listed twice; the first is on line {}", path,
                  line_at(text, node.offset), node.name, line_at(text, nodes_[*first].offset));
    }
    names.add(node.name);
  }
  mark_nodes_short_of_gpus(nodes_);
  std::vector<NodeObject> sorted;
  for (const std::size_t i : natural_order(names.names())) sorted.push_back(std::move(nodes_[i]));
  return sorted;
}

}  // namespace backstay::topology
