#include "placement/health.h"

#include <algorithm>
#include <array>

#include "base/hosts.h"
#include "base/text.h"

namespace backstay::placement {
namespace {

// A node on probation serves. The rest are the words of Slurm, Kubernetes and people.
constexpr std::array kFitWords{"healthy", "probation", "ok",   "okay", "good",   "idle",   "ready",     "up",
                               "free",    "available", "pass", "fine", "passed", "online", "in-service"};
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

void NodeHealth::add_risk(Risk given) { risk = std::max(risk, given); }

std::optional<double> NodeHealth::slowest() const {
  std::optional<double> least = speed;
  for (const auto& [index, gpu] : gpus) {
    if (gpu.speed) least = std::min(*gpu.speed, least.value_or(*gpu.speed));
  }
  return least;
}

FleetHealth health_of(const topology::Topology& topology) {
  FleetHealth health{.nodes = std::vector<NodeHealth>(topology.nodes.size())};
  for (std::size_t node = 0; node < topology.nodes.size(); ++node)
    health.nodes[node].add_state(state_word(topology.nodes[node].unavailable));
  return health;
}

NodeFinder::NodeFinder(const topology::Topology& topology) : topology_(topology) {
  for (std::size_t node = 0; node < topology.nodes.size(); ++node) {
    by_name_.emplace(topology.nodes[node].name, node);
    by_short_name_.emplace(short_host_name(topology.nodes[node].name), node);
  }
}

std::vector<std::size_t> NodeFinder::find(std::string_view name) const {
  if (const auto exact = by_name_.find(name); exact != by_name_.end()) return {exact->second};
  std::vector<std::size_t> nodes;
  for (auto [at, end] = by_short_name_.equal_range(short_host_name(name)); at != end; ++at) {
    if (same_host(name, topology_.nodes[at->second].name)) nodes.push_back(at->second);
  }
  return nodes;
}

}  // namespace backstay::placement
