#include "planning/history_outages.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace backstay::planning {
namespace {

std::vector<std::size_t> order_by_node(const FaultHistory& history) {
  std::vector<std::size_t> order(history.faults.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return history.faults[i].node; });
  return order;
}

void add_outage(const Outage& outage, std::vector<Outage>& outages) {
  if (outages.empty() || outages.back().node != outage.node) return outages.push_back(outage);
  Outage& last = outages.back();
  if (outage.start >= last.end && outage.start > last.start) {
    last.next = outage.start;
    outages.push_back(outage);
  } else if (outage.end >= last.end) {
    last.end = outage.end;
    last.is_repaired = outage.is_repaired;
  }
}

}  // namespace

std::vector<Time> known_ends(const FaultHistory& history) {
  const auto order = order_by_node(history);
  std::vector<Time> ends(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto& fault = history.faults[order[i]];
    const bool is_last = i + 1 == order.size() || history.faults[order[i + 1]].node != fault.node;
    ends[order[i]] = fault.end.value_or(is_last && history.has_ends ? history.end : fault.start);
  }
  return ends;
}

std::vector<Outage> outages_of(const FaultHistory& history) {
  const auto ends = known_ends(history);
  std::vector<Outage> outages;
  for (const std::size_t i : order_by_node(history)) {
    const auto& fault = history.faults[i];
    add_outage({.start = fault.start,
                .end = std::min(ends[i], history.end),
                .is_repaired = fault.end && ends[i] <= history.end,
                .node = fault.node},
               outages);
  }
  return outages;
}

std::vector<DownCount> down_counts(std::span<const Outage> outages, Time start, Time end) {
  std::vector<std::pair<Time, bool>> changes;  // whether a node goes down; at one instant, returns come first
  for (const Outage& outage : outages) {
    if (std::max(outage.start, start) >= std::min(outage.end, end)) continue;
    changes.emplace_back(std::max(outage.start, start), true);
    changes.emplace_back(std::min(outage.end, end), false);
  }
  std::ranges::sort(changes);
  std::vector<DownCount> counts{{start, 0}};
  for (const auto& [time, goes_down] : changes) {
    if (time > counts.back().since) counts.push_back({time, counts.back().nodes});
    goes_down ? ++counts.back().nodes : --counts.back().nodes;
  }
  return counts;
}

std::size_t peak_of(std::span<const DownCount> counts) {
  return std::ranges::max(counts, {}, &DownCount::nodes).nodes;
}

double node_seconds_down(std::span<const DownCount> counts, Time end) {
  double total = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const Time until = i + 1 < counts.size() ? counts[i + 1].since : end;
    total += static_cast<double>(counts[i].nodes) * in_seconds(until - counts[i].since);
  }
  return total;
}

Relapses relapses_of(std::span<const Outage> outages, Duration window, Time end) {
  Relapses relapses;
  for (const Outage& outage : outages) {
    if (!outage.is_repaired || outage.end + window > end) continue;
    ++relapses.repairs;
    if (outage.next && *outage.next - outage.end <= window)
      relapses.delay_seconds.push_back(in_seconds(*outage.next - outage.end));
  }
  std::ranges::sort(relapses.delay_seconds);
  return relapses;
}

// A long history is quoted in whole days, as the public trace is. That moves a rate by less than 1%.
Duration counted_span(const FaultHistory& history) {
  const Duration span = history.end - history.start;
  return span < std::chrono::days(100) ? span : std::chrono::floor<std::chrono::days>(span);
}

double sorted_quantile(std::span<const double> sorted, double quantile) {
  const double place = quantile * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double above = sorted[std::min(below + 1, sorted.size() - 1)];
  return sorted[below] + (above - sorted[below]) * (place - static_cast<double>(below));
}

}  // namespace backstay::planning
