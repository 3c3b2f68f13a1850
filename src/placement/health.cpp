#include "placement/health.h"

#include <algorithm>
#include <array>

#include "base/hosts.h"
#include "base/text.h"

namespace backstay::placement {
namespace {

// A node on probation serves. The rest are the words of Slurm, Kubernetes and people.
constexpr std::array kFitWords{"healthy", "probation", "ok",     "okay",      "good",      "idle",
                               "idle~",   "ready",     "up",     "free",      "available", "pass",
                               "fine",    "passed",    "online", "in-service"};
constexpr std::array kBusyWords{"alloc", "allocated", "mix",      "mixed",   "completing",
                                "comp",  "in-use",    "occupied", "running", "used"};
constexpr std::array kUnfitWords{
    "quarantined", "busy",     "new",      "bootstrap",   "suspect",  "repair", "retest",    "needs-human",
    "spare",       "faulty",   "down",     "maintenance", "drained",  "drain",  "draining",  "drng",
    "unknown",     "degraded", "failed",   "fail",        "failing",  "maint",  "unhealthy", "notready",
    "not-ready",   "cordoned", "reserved", "resv",        "excluded", "taken",  "offline",   "stopped"};

bool is_among(std::string_view word, const auto& words) {
  return std::ranges::find(words, word) != words.end();
}

std::string dotted(std::string_view name) { return lower(name) + (name.ends_with('.') ? "" : "."); }

}  // namespace

std::string state_word(std::string_view spelled) {
  std::string word = lower(trim(spelled));
  std::ranges::replace_if(word, [](char c) { return c == ' ' || c == '_'; }, '-');
  if (contains(word, "quarantin")) return std::string(kQuarantined);
  if (is_among(word, kBusyWords)) return std::string(kBusy);
  return is_among(word, kFitWords) ? "" : word;
}

bool is_known_state(std::string_view word) { return word.empty() || is_among(word, kUnfitWords); }

void NodeHealth::add_state(std::string_view word) {
  if (!word.empty() && !is_among(word, states)) states.emplace_back(word);
}

void NodeHealth::add_speed(std::optional<unsigned> gpu, double measured) {
  auto& least = gpu ? gpus[*gpu].speed : speed;
  least = std::min(measured, least.value_or(measured));
}

Doubt doubt_after_fault(Risk risk) {
  return {risk, risk == Risk::kHigh ? "failed within a day" : "failed within a week"};
}

std::optional<double> NodeHealth::slowest() const {
  std::optional<double> least = speed;
  for (const auto& [index, gpu] : gpus) {
    if (gpu.speed) least = std::min(*gpu.speed, least.value_or(*gpu.speed));
  }
  return least;
}

std::set<unsigned> FleetHealth::gpu_indices() const {
  std::set<unsigned> indices;
  for (const NodeHealth& node : nodes) {
    for (const auto& [index, gpu] : node.gpus) indices.insert(index);
  }
  return indices;
}

FleetHealth health_of(const topology::Topology& topology) {
  FleetHealth health{.nodes = std::vector<NodeHealth>(topology.nodes.size())};
  for (std::size_t node = 0; node < topology.nodes.size(); ++node) {
    for (const std::string_view reason : split(topology.nodes[node].unavailable, ','))
      health.nodes[node].add_state(
          contains(reason, "held by backstay") ? kQuarantined : std::string_view(state_word(reason)));
    if (topology.nodes[node].lacks_links) health.nodes[node].doubt.add({Risk::kRaised, "short of a link"});
  }
  return health;
}

std::optional<std::vector<std::string>> hosts_in_lists(std::string_view lists) {
  std::vector<std::string> items(1);
  bool in_brackets = false;
  for (const char c : lists) {
    in_brackets = c == '[' || (in_brackets && c != ']');
    if (!in_brackets && (c == ',' || c == ';' || is_space(c))) {
      items.emplace_back();
    } else if (!is_space(c)) {
      items.back() += c;
    }
  }
  std::erase(items, "");
  return contains(lists, "[") ? expand_host_list(join(items, ",")) : items;
}

NodeFinder::NodeFinder(const topology::Topology& topology) : topology_(topology) {
  for (std::size_t node = 0; node < topology.nodes.size(); ++node) {
    by_name_.emplace(topology.nodes[node].name, node);
    by_dotted_name_.emplace(dotted(topology.nodes[node].name), node);
  }
}

std::vector<std::size_t> NodeFinder::find(std::string_view name) const {
  if (const auto exact = by_name_.find(name); exact != by_name_.end()) return {exact->second};
  const std::string key = dotted(name);
  std::vector<std::size_t> nodes;
  for (auto longer = by_dotted_name_.lower_bound(key);
       longer != by_dotted_name_.end() && longer->first.starts_with(key); ++longer)
    nodes.push_back(longer->second);
  for (auto dot = key.find('.'); dot + 1 < key.size(); dot = key.find('.', dot + 1)) {
    auto [shorter, end] = by_dotted_name_.equal_range(std::string_view(key).substr(0, dot + 1));
    for (; shorter != end; ++shorter) nodes.push_back(shorter->second);
  }
  std::erase_if(nodes, [&](std::size_t node) { return !same_host(name, topology_.nodes[node].name); });
  return nodes;
}

}  // namespace backstay::placement
