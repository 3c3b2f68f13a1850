#include "placement/reasons.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "placement/search.h"
#include "topology/forest.h"
#include "view/folded.h"

namespace backstay::placement {
namespace {

using Nodes = std::span<const std::size_t>;
using topology::Topology;

// In the order of DomainKind.
constexpr std::array<std::string_view, 5> kOne{"switch", "block", "NVLink domain", "group", "group"};
constexpr std::array<std::string_view, 5> kSeveral{"leaf switches", "blocks", "NVLink domains", "groups",
                                                   "groups"};

// A laggard must not be rounded up to the floor.
std::string speed_text(double speed) {
  return fmt::format("{:.2f}", speed < kLaggardBelow ? std::min(speed, kLaggardBelow - 0.01) : speed);
}

class Explainer {
 public:
  Explainer(const Costs& costs, const Offers& all, const Job& job)
      : topology_(costs.topology()), costs_(costs), all_(all), job_(job) {}

  std::vector<Reason> explain(Nodes nodes) const {
    std::vector<Reason> reasons{{"job", of_job()},
                                {"network", "All lie " + where(nodes) + "."},
                                {"speed", of_speed(nodes)},
                                {"risk", of_risk(nodes)},
                                {"numa", of_numa(nodes)},
                                {"instead", of_tightest(nodes)},
                                {"remains", of_remains(nodes)}};
    std::erase_if(reasons, [](const Reason& reason) { return reason.text.empty(); });
    return reasons;
  }

 private:
  Offer offer(std::size_t node) const { return all_.offers[node].value_or(Offer{}); }

  std::string names_where(Nodes nodes, const auto& is_wanted) const {
    std::vector<std::size_t> wanted;
    std::ranges::copy_if(nodes, std::back_inserter(wanted), is_wanted);
    return wanted.empty() ? "" : folded(node_names(topology_, wanted), 80);
  }

  std::size_t slowest(Nodes nodes) const {
    return std::ranges::min(nodes, {}, [&](std::size_t node) { return offer(node).speed; });
  }

  // "n1 (failed within a day), n[4-5] (busy)"
  std::string risky(Nodes nodes) const {
    std::map<std::string_view, std::vector<std::size_t>> by_ground;
    for (const std::size_t node : nodes) {
      if (offer(node).risk != Risk::kLow) by_ground[all_.grounds[node]].push_back(node);
    }
    std::vector<std::string> parts;
    parts.reserve(by_ground.size());
    for (const auto& [ground, its] : by_ground)
      parts.push_back(fmt::format("{} ({})", folded(node_names(topology_, its), 80), ground));
    return join(parts, ", ");
  }

  std::string split(Nodes nodes) const {
    return names_where(nodes, [&](std::size_t node) { return offer(node).splits_numa; });
  }

  std::size_t kind_of(std::size_t domain) const {
    return static_cast<std::size_t>(topology_.domains[domain].kind);
  }

  bool is_joined(std::size_t domain) const {
    const auto kind = topology_.domains[domain].kind;
    return kind != topology::DomainKind::kGroup && kind != topology::DomainKind::kFlat;
  }

  std::string where(Nodes nodes) const {
    const Reach reach = reach_of(topology_, nodes);
    const std::string top =
        fmt::format("{} {}", kOne.at(kind_of(reach.top)), topology_.domains[reach.top].name);
    if (reach.leaves == 1) return (kind_of(reach.top) == 0 ? "on " : "in ") + top;
    return fmt::format("on {} {}{} {}", with_commas(reach.leaves),
                       kSeveral.at(kind_of(topology_.nodes[nodes[0]].leaf)),
                       is_joined(reach.top) ? " under" : ", with no known switch above them, in", top);
  }

  std::string of_job() const {
    const Sensitivity& sensitivity = job_.sensitivity;
    return fmt::format("It is {} laggards, {}{}; so it gets {}.",
                       sensitivity.is_tolerant ? "tolerant of" : "sensitive to", sensitivity.basis,
                       job_.is_low_priority ? ", and of low priority" : "",
                       job_.demand().seeks_slow ? "the slower nodes" : "evenly fast nodes");
  }

  std::string of_speed(Nodes nodes) const {
    std::vector<std::size_t> measured;
    std::ranges::copy_if(nodes, std::back_inserter(measured),
                         [&](auto node) { return all_.is_measured[node]; });
    if (measured.empty()) return "None has a measured speed.";
    const double fastest =
        offer(std::ranges::max(measured, {}, [&](auto node) { return offer(node).speed; })).speed;
    const std::size_t last = slowest(measured);
    const std::string unmeasured = names_where(nodes, [&](auto node) { return !all_.is_measured[node]; });
    return (whole_percent(fastest) == whole_percent(offer(last).speed)
                ? speed_text(offer(last).speed) + " of nominal."
                : fmt::format("From {} of nominal ({}) to {}.", speed_text(offer(last).speed),
                              topology_.nodes[last].name, speed_text(fastest))) +
           (unmeasured.empty() ? "" : " Not measured: " + unmeasured + ".");
  }

  std::string of_risk(Nodes nodes) const {
    const std::string names = risky(nodes);
    return names.empty() ? "" : "There is no better way than to take " + names + ".";
  }

  std::string of_numa(Nodes nodes) const {
    const std::string names = split(nodes);
    return names.empty() ? "" : "No one NUMA node has enough free, fast GPUs on " + names + ".";
  }

  // What would be chosen by the network alone is what users will ask about.
  std::string of_tightest(Nodes nodes) const {
    std::vector<std::optional<Offer>> blind(all_.offers.size());
    for (std::size_t node = 0; node < blind.size(); ++node) {
      if (all_.offers[node]) blind[node] = Offer{};
    }
    const auto other = cheapest_nodes(Costs(topology_, blind, job_.demand()));
    const std::string against = other ? drawbacks(*other, nodes) : "";
    if (against.empty()) return "";
    const auto names = folded(node_names(topology_, other.value_or(std::vector<std::size_t>())), 80);
    return fmt::format("By the network alone it would have {}, {}; but {}.", names,
                       where(other.value_or(std::vector<std::size_t>())), against);
  }

  std::string drawbacks(Nodes other, Nodes chosen) const {
    const Cost theirs = costs_.of_nodes(other);
    const Cost ours = costs_.of_nodes(chosen);
    const std::size_t last = slowest(other);
    std::vector<std::string> faults;
    if (job_.demand().seeks_slow && theirs.speed > ours.speed) faults.emplace_back("those are faster");
    if (!job_.demand().seeks_slow && offer(last).speed < offer(slowest(chosen)).speed &&
        all_.is_measured[last])
      faults.push_back(
          fmt::format("{} runs at {}", topology_.nodes[last].name, speed_text(offer(last).speed)));
    if (theirs.risk > ours.risk) faults.push_back("it would take " + risky(other));
    if (theirs.numa > ours.numa) faults.push_back("its GPUs would span NUMA nodes on " + split(other));
    return join(faults, ", and ");
  }

  std::string of_remains(Nodes nodes) const {
    const auto taken = count_by_domain(topology_, nodes);
    std::size_t beside = 0;
    std::size_t elsewhere = 0;
    for (std::size_t domain = 0; domain < taken.size(); ++domain) {
      if (costs_.height(domain) == 0)
        (taken[domain] > 0 ? beside : elsewhere) += costs_.free_in(domain) - taken[domain];
    }
    return fmt::format("{} beside it, and {} elsewhere.", counted(beside, "free node"),
                       with_commas(elsewhere));
  }

  const Topology& topology_;
  const Costs& costs_;
  const Offers& all_;
  const Job& job_;
};

}  // namespace

Reach reach_of(const Topology& topology, Nodes nodes) {
  std::set<std::size_t> leaves;
  for (const std::size_t node : nodes) leaves.insert(topology.nodes[node].leaf);
  return {top_domain(count_by_domain(topology, nodes), nodes.size()), leaves.size()};
}

std::vector<Reason> reasons_for(Nodes nodes, const Costs& costs, const Offers& all, const Job& job) {
  return Explainer(costs, all, job).explain(nodes);
}

std::string in_words(std::span<const LeftOut> groups) {
  constexpr std::size_t kMostGroups = 12;
  std::vector<std::string> parts;
  for (const LeftOut& group : groups.first(std::min(groups.size(), kMostGroups)))
    parts.push_back(
        fmt::format("{} {} ({})", with_commas(group.hosts.size()), group.reason, folded(group.hosts, 60)));
  if (groups.size() > kMostGroups) parts.emplace_back("and others");
  return join(parts, ", ");
}

}  // namespace backstay::placement
