#include <bit>
#include <cmath>
#include <random>

#include "placement/placement.h"
#include "support/support.h"

namespace backstay::placement {
namespace {

using topology::Topology;

// A random forest with uneven depths, and the cost as docs/place-cost.md states it, tried on every subset.
class Puzzle {
 public:
  explicit Puzzle(unsigned seed) : random_(seed) {
    for (std::size_t trees = below(6) == 0 ? 2 : 1; trees > 0; --trees) grow(1 + below(3));
    health = health_of(topology);
    for (NodeHealth& node : health.nodes) {
      node.speed = below(4) == 0 ? 0.4 + 0.001 * static_cast<double>(below(500))
                                 : 0.89 + 0.001 * static_cast<double>(below(150));
      node.doubt.risk = below(5) == 0 ? static_cast<Risk>(below(3)) : Risk::kLow;
      if (below(6) == 0) node.add_state(below(2) == 0 ? kQuarantined : kBusy);
    }
    job = {.nodes = 1 + below(topology.nodes.size()),
           .is_low_priority = below(4) == 0,
           .level_cost = std::array{0.0, 0.7, 5.0, 5.0, 40.0}.at(below(5))};
  }

  std::optional<double> least_cost() const {
    const unsigned free = nodes_where([&](std::size_t node) { return health.nodes[node].states.empty(); });
    const unsigned fast = nodes_where(
        [&](std::size_t node) { return health.nodes[node].speed >= (job.is_low_priority ? 0.5 : 0.9); });
    const auto without_laggards = least_among(free & fast, free);
    return without_laggards ? without_laggards : least_among(free, free);
  }

  // Infinite if no domain holds them all.
  double cost(unsigned set, unsigned free) const {
    std::optional<std::size_t> top;
    for (std::size_t domain = 0; domain < members_.size(); ++domain) {
      if ((members_[domain] & set) == set && (!top || heights_[domain] < heights_[*top])) top = domain;
    }
    return top ? network_cost(set, free, *top) + node_cost(set) : HUGE_VAL;
  }

  unsigned nodes_where(const auto& holds) const {
    unsigned set = 0;
    for (std::size_t node = 0; node < topology.nodes.size(); ++node) set |= holds(node) ? 1U << node : 0;
    return set;
  }

  const std::vector<unsigned>& members() const { return members_; }

  Topology topology;
  FleetHealth health;
  Job job;

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::size_t grow(std::size_t levels) {
    topology::Domain domain;
    unsigned members = 0;
    int height = 0;
    for (std::size_t count = 1 + below(3); count > 0 && (members == 0 || topology.nodes.size() < 10);
         --count) {
      if (levels == 0) {
        members |= 1U << domain.nodes.emplace_back(topology.nodes.size());
        topology.nodes.push_back({fmt::format("n{}", topology.nodes.size()), topology.domains.size()});
      } else {
        const std::size_t child = domain.children.emplace_back(grow(below(4) == 0 ? 0 : levels - 1));
        members |= members_[child];
        height = std::max(height, heights_[child] + 1);
      }
    }
    for (const std::size_t child : domain.children) topology.domains[child].parent = members_.size();
    if (below(8) == 0) {
      domain.kind = topology::DomainKind::kNvlink;
      nvlinks_.push_back(members);
    }
    topology.domains.push_back(domain);
    heights_.push_back(height);
    members_.push_back(members);
    return members_.size() - 1;
  }

  std::optional<double> least_among(unsigned allowed, unsigned free) const {
    double least = HUGE_VAL;
    for (unsigned set = allowed; set != 0; set = (set - 1) & allowed) {
      if (std::cmp_equal(std::popcount(set), job.nodes)) least = std::min(least, cost(set, free));
    }
    return least < HUGE_VAL ? std::optional(least) : std::nullopt;
  }

  double widest(int height) const {
    int most = 0;
    for (std::size_t domain = 0; domain < members_.size(); ++domain) {
      if (heights_[domain] == height) most = std::max(most, std::popcount(members_[domain]));
    }
    return most;
  }

  double network_cost(unsigned set, unsigned free, std::size_t top) const {
    const double fewest = std::ceil(static_cast<double>(job.nodes) / widest(0));
    const bool leaves_nvlink = !nvlinks_.empty() && std::ranges::none_of(nvlinks_, [&](unsigned members) {
      return (members & set) == set;
    });
    double total = job.level_cost * (heights_[top] + (leaves_nvlink ? 5 : 0));
    for (std::size_t domain = 0; domain < members_.size(); ++domain) {
      if ((members_[domain] & set) == 0) continue;
      if (heights_[domain] <= heights_[top]) total += job.level_cost / 2 / fewest;
      total += 0.5 * std::popcount(members_[domain] & free & ~set) / widest(heights_[domain]) / fewest;
    }
    return total;
  }

  double node_cost(unsigned set) const {
    double risk = 0;
    double mean = 0;
    double slowest = HUGE_VAL;
    for (; set != 0; set &= set - 1) {
      const NodeHealth& node = health.nodes[std::countr_zero(set)];
      const double percent = std::round(100 * node.speed.value_or(1));
      risk += std::array{0, 4, 12}.at(static_cast<std::size_t>(node.doubt.risk));
      mean += percent / static_cast<double>(job.nodes);
      slowest = std::min(slowest, percent);
    }
    return risk + (job.is_low_priority ? mean : 100 - slowest + (100 - mean) / 100);
  }

  std::mt19937 random_;
  std::vector<unsigned> members_;  // of each domain, as bits
  std::vector<unsigned> nvlinks_;
  std::vector<int> heights_;
};

unsigned bit_of(const Member& member) { return 1U << std::stoi(member.host.substr(1)); }

void expect_each_domain_holds_a_run_of_ranks(const Puzzle& puzzle, const Placement& placement) {
  for (const unsigned domain : puzzle.members()) {
    std::string marks;
    for (const Member& member : placement.members) marks += (bit_of(member) & domain) != 0 ? 'x' : ' ';
    EXPECT_THAT(marks, testing::MatchesRegex(" *x* *"));
  }
}

TEST(Search, EqualsAnExhaustiveSearchOfTheStatedCost) {
  int placed = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    SCOPED_TRACE(seed);
    const Puzzle puzzle(seed);
    const auto placement = place(puzzle.topology, puzzle.health, puzzle.job);
    const auto least = puzzle.least_cost();
    ASSERT_EQ(placement.has_value(), least.has_value());
    if (!placement) continue;
    unsigned set = 0;
    for (const Member& member : placement->members) set |= bit_of(member);
    const unsigned free =
        puzzle.nodes_where([&](auto node) { return puzzle.health.nodes[node].states.empty(); });
    ASSERT_EQ(std::popcount(set & free), puzzle.job.nodes);
    ASSERT_NEAR(puzzle.cost(set, free), least.value_or(0), 1e-5);
    ASSERT_NEAR(placement->cost.total(), least.value_or(0), 1e-5);
    if (++placed % 10 == 0) expect_each_domain_holds_a_run_of_ranks(puzzle, *placement);
  }
  EXPECT_GT(placed, 2000);
}

}  // namespace
}  // namespace backstay::placement
