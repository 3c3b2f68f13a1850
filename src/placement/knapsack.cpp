#include "placement/knapsack.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

namespace backstay::placement {
namespace {

// Nearly all the time goes here. At -O2 g++ 12 does not vectorize the plain loop.
void lower_to_sums(std::span<double> least, std::span<const double> costs, double added) {
  using Two = double __attribute__((vector_size(2 * sizeof(double))));
  std::size_t i = 0;
  for (; i + 2 <= least.size(); i += 2) {
    Two old{};
    Two sum{};
    std::memcpy(&old, &least[i], sizeof old);
    std::memcpy(&sum, &costs[i], sizeof sum);
    sum += added;
    old = sum < old ? sum : old;
    std::memcpy(&least[i], &old, sizeof old);
  }
  if (i < least.size()) least[i] = std::min(least[i], costs[i] + added);
}

std::vector<double> combined(std::span<const double> first, std::span<const double> second,
                             std::size_t most) {
  if (first.size() > second.size()) std::swap(first, second);
  std::vector<double> least(std::min(first.size() + second.size() - 1, most + 1), HUGE_VAL);
  for (std::size_t taken = 0; taken < first.size(); ++taken) {
    const std::size_t reach = std::min(second.size(), least.size() - taken);
    lower_to_sums(std::span(least).subspan(taken, reach), second, first[taken]);
  }
  return least;
}

}  // namespace

// Children are combined in halves, not one after another, so that the tables which are kept for finding the
// way back stay small under a switch with thousands of them.
class Knapsack::Tables {
 public:
  Tables(const Knapsack& knapsack, int least_percent) : knapsack_(knapsack), least_percent_(least_percent) {
    const Costs& costs = knapsack.costs_;
    for (std::size_t domain = 0; domain < costs.topology().domains.size(); ++domain) {
      const auto& children = costs.topology().domains[domain].children;
      Table table = children.empty() ? of_leaf(domain) : above(of_siblings(children));
      for (std::size_t taken = 1; taken < table.least.size(); ++taken)
        table.least[taken] += costs.of_domain(domain, taken);
      of_domain_.push_back(add(std::move(table)));
    }
  }

  const std::vector<double>& least(std::size_t domain) const { return tables_[of_domain_[domain]].least; }

  std::vector<std::size_t> nodes(std::size_t domain, std::size_t count) const {
    std::vector<std::size_t> taken;
    take(tables_[of_domain_[domain]], count, taken);
    return taken;
  }

 private:
  struct Table {
    std::vector<double> least;  // by the number of nodes taken
    std::size_t leaf = 0;
    std::vector<std::size_t> parts;  // none of a leaf, one of another domain, two of siblings
  };

  std::size_t most() const { return knapsack_.costs_.demand().nodes; }

  std::size_t add(Table table) {
    tables_.push_back(std::move(table));
    return tables_.size() - 1;
  }

  Table of_leaf(std::size_t leaf) const {
    Table table{.least = {0}, .leaf = leaf};
    for (const Item& item : knapsack_.items_[leaf]) {
      if (item.percent >= least_percent_ && table.least.size() <= most())
        table.least.push_back(table.least.back() + item.cost);
    }
    return table;
  }

  Table above(std::size_t part) const { return {.least = tables_[part].least, .parts = {part}}; }

  std::size_t of_siblings(std::span<const std::size_t> domains) {
    if (domains.size() == 1) return of_domain_[domains[0]];
    const std::size_t first = of_siblings(domains.first(domains.size() / 2));
    const std::size_t second = of_siblings(domains.subspan(domains.size() / 2));
    return add(
        {.least = combined(tables_[first].least, tables_[second].least, most()), .parts = {first, second}});
  }

  void take(const Table& table, std::size_t count, std::vector<std::size_t>& taken) const {
    if (count == 0) return;
    if (table.parts.empty()) {
      const std::size_t end = taken.size() + count;
      for (const Item& item : knapsack_.items_[table.leaf]) {
        if (item.percent >= least_percent_ && taken.size() < end) taken.push_back(item.node);
      }
      return;
    }
    const std::size_t from_first = table.parts.size() == 1 ? count : share_of_first(table, count);
    take(tables_[table.parts.front()], from_first, taken);
    take(tables_[table.parts.back()], count - from_first, taken);
  }

  // Of equal ways, the one that takes most from the first.
  std::size_t share_of_first(const Table& table, std::size_t count) const {
    const auto& first = tables_[table.parts[0]].least;
    const auto& second = tables_[table.parts[1]].least;
    std::size_t share = std::min(count, first.size() - 1);
    while (first[share] + second[count - share] > table.least[count]) --share;
    return share;
  }

  const Knapsack& knapsack_;
  int least_percent_;
  std::vector<Table> tables_;
  std::vector<std::size_t> of_domain_;  // places in `tables_`
};

Knapsack::Knapsack(const Costs& costs) : costs_(costs) {
  for (const topology::Domain& domain : costs.topology().domains) {
    auto& items = items_.emplace_back();
    for (const std::size_t node : domain.nodes) {
      if (const auto& offer = costs.offers()[node]; offer && offer->is_allowed)
        items.push_back({node, whole_percent(offer->speed), costs.of_node(node).total()});
    }
    std::ranges::stable_sort(items, {}, &Item::cost);
  }
}

std::optional<Choice> Knapsack::cheapest(int least_percent) const {
  const Tables tables(*this, least_percent);
  const std::size_t size = costs_.demand().nodes;
  std::optional<std::size_t> top;
  double least = HUGE_VAL;
  for (std::size_t domain = 0; domain < items_.size(); ++domain) {
    if (tables.least(domain).size() <= size) continue;
    const double cost = tables.least(domain)[size] + costs_.of_top(domain);
    if (cost < least) std::tie(top, least) = std::pair(domain, cost);
  }
  if (!top) return std::nullopt;
  return Choice{.nodes = tables.nodes(*top, size), .cost = least};
}

}  // namespace backstay::placement
