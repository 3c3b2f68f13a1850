#include "placement/cost.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "topology/forest.h"

namespace backstay::placement {
namespace {

// A fault within a day outweighs a second leaf switch at the default level cost, and one within a week does
// not.
constexpr std::array<double, 3> kRiskCosts{0, 4, 12};
constexpr double kNumaCost = 10;
// Below one step of speed, so that tidiness settles only near ties.
constexpr double kFragmentCost = 0.5;
// NVLink has several times the bandwidth of the network.
constexpr std::size_t kLevelsOutOfNvlink = 5;

std::vector<bool> tight_domains(const topology::Topology& topology) {
  using topology::DomainKind;
  std::vector<bool> is_tight(topology.domains.size());
  for (std::size_t i = is_tight.size(); i-- > 0;) {
    const topology::Domain& domain = topology.domains[i];
    is_tight[i] = domain.kind == DomainKind::kNvlink ||
                  (domain.kind == DomainKind::kBlock && domain.children.empty()) ||
                  (domain.parent && is_tight[*domain.parent]);
  }
  return is_tight;
}

double exact(double cost) { return std::ldexp(std::round(std::ldexp(cost, 32)), -32); }

}  // namespace

int whole_percent(double speed) { return static_cast<int>(std::lround(100 * speed)); }

std::vector<std::size_t> count_by_domain(const topology::Topology& topology,
                                         std::span<const std::size_t> nodes) {
  std::vector<std::size_t> counts(topology.domains.size());
  for (const std::size_t node : nodes) ++counts[topology.nodes[node].leaf];
  for (std::size_t domain = 0; domain < counts.size(); ++domain) {
    if (const auto parent = topology.domains[domain].parent) counts[*parent] += counts[domain];
  }
  return counts;
}

std::size_t top_domain(std::span<const std::size_t> counts, std::size_t size) {
  return std::ranges::find(counts, size) - counts.begin();
}

Costs::Costs(const topology::Topology& topology, std::span<const std::optional<Offer>> offers, Demand demand)
    : topology_(topology),
      offers_(offers),
      demand_(demand),
      heights_(topology::levels_of(topology)),
      is_tight_(tight_domains(topology)),
      has_tight_(std::ranges::count(is_tight_, true) > 0) {
  std::vector<std::size_t> nodes(offers.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  const auto sizes = count_by_domain(topology, nodes);
  std::erase_if(nodes, [&](std::size_t node) { return !offers[node]; });
  free_ = count_by_domain(topology, nodes);

  std::vector<std::size_t> widest(1, 1);  // by height
  for (std::size_t domain = 0; domain < heights_.size(); ++domain) {
    const std::size_t height = heights_[domain];
    widest.resize(std::max(widest.size(), height + 1));
    widest[height] = std::max(widest[height], sizes[domain]);
  }
  // One switch more matters less to a job that needs a hundred.
  const auto fewest_leaves = std::ceil(static_cast<double>(demand.nodes) / static_cast<double>(widest[0]));
  per_switch_ = exact(demand.level_cost / 2 / fewest_leaves);
  for (const std::size_t width : widest)
    per_node_left_.push_back(exact(kFragmentCost / static_cast<double>(width) / fewest_leaves));
}

Cost Costs::of_node(std::size_t node) const {
  const Offer offer = offers_[node].value_or(Offer{});
  const auto size = static_cast<double>(demand_.nodes);
  const int percent = whole_percent(offer.speed);
  return {.speed = demand_.seeks_slow ? percent * exact(1 / size) : (100 - percent) * exact(0.01 / size),
          .risk = kRiskCosts.at(static_cast<std::size_t>(offer.risk)),
          .numa = offer.splits_numa ? kNumaCost : 0,
          .fragments = exact(kFragmentCost * offer.share_left / size)};
}

double Costs::of_path(std::size_t top) const {
  const std::size_t levels = heights_[top] + (has_tight_ && !is_tight_[top] ? kLevelsOutOfNvlink : 0);
  return exact(demand_.level_cost) * static_cast<double>(levels);
}

double Costs::of_fragment(std::size_t domain, std::size_t taken) const {
  return per_node_left_[heights_[domain]] * static_cast<double>(free_[domain] - taken);
}

double Costs::of_domain(std::size_t domain, std::size_t taken) const {
  return per_switch_ + of_fragment(domain, taken);
}

double Costs::of_top(std::size_t domain) const {
  double cost = of_path(domain);
  for (auto above = topology_.domains[domain].parent; above; above = topology_.domains[*above].parent)
    cost += of_fragment(*above, demand_.nodes);
  return cost;
}

double Costs::of_slowest(int percent) const { return demand_.seeks_slow ? 0 : 100 - percent; }

Cost Costs::of_nodes(std::span<const std::size_t> nodes) const {
  const auto counts = count_by_domain(topology_, nodes);
  const std::size_t top = top_domain(counts, nodes.size());
  Cost cost{.path = of_path(top)};
  for (std::size_t domain = 0; domain < counts.size(); ++domain) {
    if (counts[domain] == 0) continue;
    cost.switches += domain <= top ? per_switch_ : 0;
    cost.fragments += of_fragment(domain, counts[domain]);
  }
  double slowest = HUGE_VAL;
  for (const std::size_t node : nodes) {
    const Cost own = of_node(node);
    cost.speed += own.speed;
    cost.risk += own.risk;
    cost.numa += own.numa;
    cost.fragments += own.fragments;
    slowest = std::min(slowest, offers_[node].value_or(Offer{}).speed);
  }
  cost.speed += of_slowest(whole_percent(slowest));
  return cost;
}

}  // namespace backstay::placement
