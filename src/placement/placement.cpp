#include "placement/placement.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "placement/offers.h"
#include "placement/reasons.h"
#include "placement/search.h"
#include "topology/forest.h"
#include "view/folded.h"

namespace backstay::placement {
namespace {

using topology::Topology;

// The most of these nodes that one tree has.
std::size_t most_together(const Topology& topology, const Offers& all, double least_speed) {
  std::vector<std::size_t> nodes;
  for (std::size_t node = 0; node < all.offers.size(); ++node) {
    if (const auto& offer = all.offers[node]; offer && offer->speed >= least_speed) nodes.push_back(node);
  }
  const auto counts = count_by_domain(topology, nodes);
  return counts.empty() ? 0 : std::ranges::max(counts);
}

void bar_slower_than(double floor, Offers& all) {
  for (std::size_t node = 0; node < all.offers.size(); ++node) {
    auto& offer = all.offers[node];
    if (!offer || offer->speed >= floor) continue;
    offer->is_allowed = false;
    all.left_out[fmt::format("slower than {}", floor)].push_back(node);
  }
}

std::vector<LeftOut> left_out_of(const Topology& topology, const Offers& all) {
  std::vector<LeftOut> groups;
  groups.reserve(all.left_out.size());
  for (const auto& [reason, nodes] : all.left_out) groups.push_back({reason, node_names(topology, nodes)});
  std::ranges::stable_sort(groups, std::greater(), [](const LeftOut& group) { return group.hosts.size(); });
  return groups;
}

Error why_nothing_fits(const Topology& topology, const Offers& all, const Job& job) {
  const std::size_t free =
      std::ranges::count_if(all.offers, [](const auto& offer) { return offer.has_value(); });
  std::string text = fmt::format("cannot place {}: ", counted(job.nodes, "node"));
  if (job.nodes > topology.nodes.size()) {
    text += fmt::format("the topology has only {}", with_commas(topology.nodes.size()));
  } else if (job.nodes > free) {
    text += fmt::format("{} of {} {} free", with_commas(free), with_commas(topology.nodes.size()),
                        free == 1 ? "is" : "are");
  } else {
    text += fmt::format("{} are free, but no switch joins more than {} of them", with_commas(free),
                        with_commas(most_together(topology, all, 0)));
  }
  if (!all.left_out.empty()) text += ". Left out: " + in_words(left_out_of(topology, all));
  return {text};
}

Result<void> check_gpus_are_known(const FleetHealth& health, const Job& job) {
  if (!job.gpus_per_node) return {};
  const auto& in_layout = job.layout.gpus;
  const auto in_table = health.gpu_indices();
  if (in_layout.empty() && in_table.empty())
    return fail("to choose GPUs, give a node's --layout, or a --health table with a \"gpu\" column");
  if (in_layout.empty()) return {};
  if (*job.gpus_per_node > in_layout.size())
    return fail("cannot place {} on a node: its layout has {}", counted(*job.gpus_per_node, "GPU"),
                in_layout.size());
  for (const unsigned index : in_table) {
    if (std::ranges::count(in_layout, index, &topology::NodeLayout::Gpu::index) == 0)
      return fail(
          "the layout has no GPU {}, which a --health table has; its \"gpu\" must be an index, from 0",
          index);
  }
  return {};
}

Member member_of(const Topology& topology, const Offers& all, const Job& job, std::size_t node) {
  const Offer offer = all.offers[node].value_or(Offer{});
  return {.host = topology.nodes[node].name,
          .leaf = topology.domains[topology.nodes[node].leaf].name,
          .speed = all.is_measured[node] ? std::optional(offer.speed) : std::nullopt,
          .risk = offer.risk,
          .gpus = all.gpus[node],
          .surroundings = surroundings_of(job.layout, all.gpus[node])};
}

// Though one would be large enough, if it were free.
bool splits_tight_domain(std::span<const std::size_t> nodes, const Costs& costs) {
  std::vector<std::size_t> every(costs.topology().nodes.size());
  std::iota(every.begin(), every.end(), 0);
  const auto sizes = count_by_domain(costs.topology(), every);
  bool could_fit = false;
  for (std::size_t domain = 0; domain < sizes.size(); ++domain)
    could_fit |= costs.is_tight(domain) && sizes[domain] >= nodes.size();
  return could_fit && !costs.is_tight(reach_of(costs.topology(), nodes).top);
}

std::vector<std::string> warnings_about(std::span<const std::size_t> nodes, const Costs& costs,
                                        const FleetHealth& health) {
  const double floor = floor_of_speed(costs.demand().seeks_slow);
  std::vector<std::string> unlisted;
  std::vector<std::string> laggards;
  for (const std::size_t node : nodes) {
    const std::string& name = costs.topology().nodes[node].name;
    if (health.has_source && !health.nodes[node].is_vouched_for) unlisted.push_back(name);
    if (costs.offers()[node].value_or(Offer{}).speed < floor) laggards.push_back(name);
  }
  std::vector<std::string> warnings;
  if (!unlisted.empty()) warnings.push_back(fmt::format("the state of {} is not known", folded(unlisted)));
  if (!laggards.empty())
    warnings.push_back(fmt::format("too few fast nodes are free, so the job has some below {}: {}", floor,
                                   folded(laggards)));
  if (nodes.size() > 1 && splits_tight_domain(nodes, costs))
    warnings.emplace_back(
        "the job is not within one NVLink domain or block, though it is small enough for one");
  return warnings;
}

}  // namespace

std::vector<std::string> Placement::hosts() const {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const Member& member : members) names.push_back(member.host);
  return names;
}

Result<Placement> place(const Topology& topology, const FleetHealth& health, const Job& job) {
  if (auto known = check_gpus_are_known(health, job); !known) return fail(known.error());
  Offers all = offers_for(job, health);
  const double floor = floor_of_speed(job.demand().seeks_slow);
  if (most_together(topology, all, floor) >= job.nodes) bar_slower_than(floor, all);
  const Costs costs(topology, all.offers, job.demand());
  const auto nodes = most_together(topology, all, 0) >= job.nodes ? cheapest_nodes(costs) : std::nullopt;
  if (!nodes) return fail(why_nothing_fits(topology, all, job));

  const Reach reach = reach_of(topology, *nodes);
  Placement placement{.top = topology.domains[reach.top].name,
                      .leaves = reach.leaves,
                      .is_tolerant = job.sensitivity.is_tolerant,
                      .cost = costs.of_nodes(*nodes),
                      .reasons = reasons_for(*nodes, costs, all, job),
                      .left_out = left_out_of(topology, all),
                      .warnings = warnings_about(*nodes, costs, health)};
  for (const std::size_t node : *nodes) placement.members.push_back(member_of(topology, all, job, node));
  return placement;
}

}  // namespace backstay::placement
