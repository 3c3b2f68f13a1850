#include "placement/search.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "placement/knapsack.h"

namespace backstay::placement {
namespace {

// The slowest member's term is no sum over nodes, so the knapsack is solved for one floor of speed after
// another. A higher floor never makes the rest cheaper, and that bound rules out most floors untried.
class FloorSearch {
 public:
  explicit FloorSearch(const Costs& costs) : costs_(costs), knapsack_(costs) {}

  std::optional<std::vector<std::size_t>> run() {
    const auto floors = speeds();
    if (!floors.empty()) explore(floors, 0, -HUGE_VAL);
    return best_;
  }

 private:
  std::vector<int> speeds() const {
    std::set<int> percents;
    for (const auto& offer : costs_.offers()) {
      if (offer && offer->is_allowed) percents.insert(whole_percent(offer->speed));
    }
    return {percents.begin(), percents.end()};
  }

  int slowest(std::span<const std::size_t> nodes) const {
    double least = HUGE_VAL;
    for (const std::size_t node : nodes)
      least = std::min(least, costs_.offers()[node].value_or(Offer{}).speed);
    return whole_percent(least);
  }

  // Tries floors[tried] first. Under none of the floors does the knapsack cost less than `bound`.
  void explore(std::span<const int> floors, std::size_t tried, double bound) {
    if (floors.empty() || bound + costs_.of_slowest(floors.back()) >= least_) return;
    if (auto choice = knapsack_.cheapest(floors[tried])) {
      const int reached = slowest(choice->nodes);
      if (const double cost = choice->cost + costs_.of_slowest(reached); cost < least_) {
        least_ = cost;
        best_ = std::move(choice->nodes);
      }
      const std::span higher(std::ranges::upper_bound(floors, reached), floors.end());
      explore(higher, higher.size() / 2, choice->cost);
    }
    explore(floors.first(tried), tried / 2, bound);
  }

  const Costs& costs_;
  Knapsack knapsack_;
  std::optional<std::vector<std::size_t>> best_;
  double least_ = HUGE_VAL;
};

// Depth first, so that each domain holds a run of ranks. The fullest come first: then groups of ranks that
// are as large as a leaf, or divide it, straddle no two until the last, partly used ones.
std::vector<std::size_t> in_rank_order(const topology::Topology& topology,
                                       std::span<const std::size_t> nodes) {
  const auto counts = count_by_domain(topology, nodes);
  const std::set chosen(nodes.begin(), nodes.end());
  std::vector<std::size_t> ordered;
  for (std::vector ahead{top_domain(counts, nodes.size())}; !ahead.empty();) {
    const topology::Domain& domain = topology.domains[ahead.back()];
    ahead.pop_back();
    std::ranges::copy_if(domain.nodes, std::back_inserter(ordered),
                         [&](std::size_t node) { return chosen.contains(node); });
    auto children = domain.children;
    std::ranges::stable_sort(children, std::greater(), [&](std::size_t child) { return counts[child]; });
    ahead.insert(ahead.end(), children.rbegin(), children.rend());
  }
  return ordered;
}

}  // namespace

std::optional<std::vector<std::size_t>> cheapest_nodes(const Costs& costs) {
  const auto nodes = FloorSearch(costs).run();
  if (!nodes) return std::nullopt;
  return in_rank_order(costs.topology(), *nodes);
}

}  // namespace backstay::placement
