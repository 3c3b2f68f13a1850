#include "planning/history_statistics.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/text.h"
#include "planning/history_fit.h"
#include "planning/history_outages.h"

namespace backstay::planning {
namespace {

double hours_of(Duration duration) { return in_seconds(duration) / 3600; }

double average_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::vector<std::pair<std::string, std::size_t>> count_kinds(const FaultHistory& history) {
  std::map<std::string, std::size_t> counts;
  for (const auto& fault : history.faults) {
    if (!fault.kind.empty()) ++counts[fault.kind.substr(0, fault.kind.find(':'))];
  }
  std::vector<std::pair<std::string, std::size_t>> kinds(counts.begin(), counts.end());
  std::ranges::stable_sort(kinds, std::greater(), [](const auto& kind) { return kind.second; });
  return kinds;
}

void count_crowds(const FaultHistory& history, HistoryStatistics& statistics) {
  std::map<std::size_t, std::size_t> on_node;
  std::map<Time, std::size_t> at_instant;
  for (const auto& fault : history.faults) {
    statistics.most_on_one_node = std::max(statistics.most_on_one_node, ++on_node[fault.node]);
    statistics.most_at_one_instant = std::max(statistics.most_at_one_instant, ++at_instant[fault.start]);
  }
  statistics.nodes_hit = on_node.size();
}

std::optional<HistoryStatistics::Gaps> measure_gaps(const FaultHistory& history) {
  std::vector<double> gaps;
  for (std::size_t i = 1; i < history.faults.size(); ++i)
    gaps.push_back(hours_of(history.faults[i].start - history.faults[i - 1].start));
  std::ranges::sort(gaps);
  if (gaps.size() < 2 || gaps.back() == 0) return std::nullopt;
  const double mean = average_of(gaps);
  double variance = 0;
  for (const double gap : gaps) variance += (gap - mean) * (gap - mean) / static_cast<double>(gaps.size());
  return HistoryStatistics::Gaps{sorted_quantile(gaps, 0.5), std::sqrt(variance) / mean};
}

std::optional<HistoryStatistics::Repairs> measure_repairs(const FaultHistory& history) {
  std::vector<double> hours;
  for (const auto& fault : history.faults) {
    if (fault.end) hours.push_back(hours_of(*fault.end - fault.start));
  }
  if (hours.empty()) return std::nullopt;
  std::ranges::sort(hours);
  return HistoryStatistics::Repairs{.mean_hours = average_of(hours),
                                    .median_hours = sorted_quantile(hours, 0.5),
                                    .p90_hours = sorted_quantile(hours, 0.9),
                                    .p99_hours = sorted_quantile(hours, 0.99),
                                    .max_hours = hours.back(),
                                    .ended = hours.size(),
                                    .zero_length = static_cast<std::size_t>(std::ranges::count(hours, 0.0))};
}

std::vector<double> sorted_hourly_samples(std::span<const DownCount> counts, Time end) {
  std::vector<double> samples;
  std::size_t i = 0;
  for (Time time = counts.front().since; time < end; time += std::chrono::hours(1)) {
    while (i + 1 < counts.size() && counts[i + 1].since <= time) ++i;
    samples.push_back(static_cast<double>(counts[i].nodes));
  }
  std::ranges::sort(samples);
  return samples;
}

HistoryStatistics::Downtime measure_downtime(std::span<const Outage> outages, const HistoryStatistics& of) {
  const auto counts = down_counts(outages, of.start, of.end);
  const auto samples = sorted_hourly_samples(counts, of.end);
  const double node_days = node_seconds_down(counts, of.end) / 86400;
  return {.outages = outages.size(),
          .node_days = node_days,
          .share = std::min(1.0, node_days / of.days / static_cast<double>(of.nodes)),
          .median = sorted_quantile(samples, 0.5),
          .p95 = sorted_quantile(samples, 0.95),
          .p99 = sorted_quantile(samples, 0.99),
          .peak = peak_of(counts)};
}

std::vector<HistoryStatistics::Repeats> measure_repeats(std::span<const Outage> outages,
                                                        const HistoryStatistics& of) {
  std::vector<HistoryStatistics::Repeats> repeats;
  for (const int days : {1, 7}) {
    const Relapses relapses = relapses_of(outages, std::chrono::days(days), of.end);
    if (relapses.repairs == 0) continue;
    repeats.push_back({.within_days = days,
                       .failed_again = relapses.delay_seconds.size(),
                       .repairs = relapses.repairs,
                       .chance = -std::expm1(-of.rate_per_1000_node_days / 1000 * days)});
  }
  return repeats;
}

void measure_later_faults(const FaultHistory& history, HistoryStatistics& statistics) {
  const Time middle = middle_of(history);
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> halves;
  for (const auto& fault : history.faults)
    ++(fault.start < middle ? halves[fault.node].first : halves[fault.node].second);
  std::array<std::size_t, 3> nodes{statistics.nodes - halves.size()};
  std::array<std::size_t, 3> later{};
  for (const auto& [node, counts] : halves) {
    const std::size_t group = std::min<std::size_t>(counts.first, 2);
    ++nodes[group];
    later[group] += counts.second;
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i] > 0)
      statistics.later_faults[i] = static_cast<double>(later[i]) / static_cast<double>(nodes[i]);
  }
}

void measure_rate(HistoryStatistics& statistics) {
  if (statistics.faults == 0) return;
  const double fleet_mtbf_days = statistics.days / static_cast<double>(statistics.faults);
  const double node_mtbf_days = fleet_mtbf_days * static_cast<double>(statistics.nodes);
  statistics.rate_per_1000_node_days = 1000 / node_mtbf_days;
  statistics.node_mtbf_hours = node_mtbf_days * 24;
  statistics.fleet_mtbf_hours = fleet_mtbf_days * 24;
}

}  // namespace

Result<HistoryStatistics> history_statistics(const FaultHistory& history, std::size_t nodes) {
  if (nodes == 0) return fail("the history's fleet has no nodes");
  if (nodes < history.names.size()) {
    return fail("the history names {}, but its fleet is said to have {}",
                counted(history.names.size(), "node"), nodes);
  }
  if (history.end <= history.start) return fail("the history covers no time, so it gives no rate");
  HistoryStatistics statistics{.start = history.start,
                               .end = history.end,
                               .days = in_seconds(counted_span(history)) / 86400,
                               .nodes = nodes,
                               .faults = history.faults.size(),
                               .kinds = count_kinds(history),
                               .gaps = measure_gaps(history),
                               .repairs = measure_repairs(history)};
  measure_rate(statistics);
  count_crowds(history, statistics);
  measure_later_faults(history, statistics);
  if (!history.has_ends) return statistics;
  const auto outages = outages_of(history);
  statistics.downtime = measure_downtime(outages, statistics);
  statistics.repeats = measure_repeats(outages, statistics);
  return statistics;
}

}  // namespace backstay::planning
