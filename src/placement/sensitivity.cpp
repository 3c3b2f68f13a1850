#include "placement/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"

namespace backstay::placement {
namespace {

// Steps differ by a few percent from run to run, so a smaller spread of speeds shows nothing.
constexpr double kLeastSpread = 0.08;
constexpr double kMostTolerantSlope = 0.3;
// With its input fetched ahead, such a job loses nothing on a GPU of half the speed.
constexpr double kLeastTolerantWait = 0.5;

struct Point {
  double slowness = 0;  // logarithms, of the slowest node and of the step
  double step = 0;
};

// Nothing unless every host has been measured.
std::optional<double> slowest_of(const RunLog::Attempt& attempt, const NodeFinder& finder,
                                 const FleetHealth& health) {
  std::optional<double> least;
  for (const std::string& host : attempt.hosts) {
    const auto nodes = finder.find(host);
    const double speed = nodes.size() == 1 ? health.nodes[nodes[0]].slowest().value_or(0) : 0;
    if (speed <= 0) return std::nullopt;
    least = std::min(speed, least.value_or(speed));
  }
  return least;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// Theil and Sen's estimate, since one run that was slow for another reason must not decide.
std::optional<double> median_slope(const std::map<std::uint64_t, std::vector<Point>>& by_size) {
  constexpr std::size_t kMostPoints = 500;
  std::vector<double> slopes;
  for (const auto& [size, all] : by_size) {
    const auto points = std::span(all).last(std::min(all.size(), kMostPoints));
    for (const Point& slow : points) {
      for (const Point& fast : points) {
        const double spread = slow.slowness - fast.slowness;
        if (spread >= kLeastSpread) slopes.push_back((slow.step - fast.step) / spread);
      }
    }
  }
  return slopes.empty() ? std::nullopt : std::optional(median(slopes));
}

std::optional<Sensitivity> by_pace(std::span<const RunLog::Attempt> attempts, const NodeFinder& finder,
                                   const FleetHealth& health) {
  std::map<std::uint64_t, std::vector<Point>> by_size;
  for (const auto& attempt : attempts) {
    if (const auto slowest = slowest_of(attempt, finder, health))
      by_size[attempt.world_size].push_back({-std::log(*slowest), std::log(attempt.step_seconds)});
  }
  const auto slope = median_slope(by_size);
  // If it ran much faster on the slower nodes, something else had changed.
  if (!slope || *slope < -kMostTolerantSlope) return std::nullopt;
  return Sensitivity{
      *slope < kMostTolerantSlope,
      fmt::format("as in past runs its steps grew by {:.1f}% for each 1% that its slowest node was slower",
                  std::max(*slope, 0.0))};
}

std::optional<Sensitivity> by_waiting(std::span<const RunLog::Attempt> attempts) {
  std::vector<double> shares;
  for (const auto& attempt : attempts) {
    if (attempt.data_seconds)
      shares.push_back(std::clamp(*attempt.data_seconds / attempt.step_seconds, 0.0, 1.0));
  }
  if (shares.empty()) return std::nullopt;
  const double share = median(shares);
  return Sensitivity{share >= kLeastTolerantWait,
                     fmt::format("as in past runs it waited for data for {:.0f}% of each step", 100 * share)};
}

}  // namespace

Sensitivity learn_sensitivity(std::span<const RunLog::Attempt> attempts, const topology::Topology& topology,
                              const FleetHealth& health) {
  if (auto learnt = by_pace(attempts, NodeFinder(topology), health)) return *learnt;
  return by_waiting(attempts).value_or(Sensitivity{.basis = "by default, as its past runs do not tell"});
}

}  // namespace backstay::placement
