#include "chaos/history_trend.h"

#include <algorithm>

#include "base/text.h"

namespace backstay::chaos {
namespace {

constexpr std::size_t kRecentRuns = 3;
constexpr std::size_t kEarlierRuns = 8;
// Responses are looked for about once a second, so less than this is noise.
constexpr Duration kLeastSlowing = std::chrono::seconds(2);

Duration median_duration(std::span<const Duration> times) {
  std::vector<Duration> sorted(times.begin(), times.end());
  std::ranges::sort(sorted);
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

// It takes two slow runs, so that one unlucky draw of a target is not called a trend.
void note_slowing(std::string_view what, std::span<const Duration> times, std::vector<std::string>& worse) {
  const std::size_t recent = std::min(kRecentRuns, times.size() / 2);
  if (recent < 2) return;
  const auto earlier = times.first(times.size() - recent).last(std::min(kEarlierRuns, times.size() - recent));
  const Duration before = median_duration(earlier);
  const auto is_slow = [&](Duration time) { return time - before >= std::max(before / 4, kLeastSlowing); };
  if (std::ranges::count_if(times.last(recent), is_slow) < 2 || !is_slow(times.back())) return;
  worse.push_back(fmt::format("{} rose from {} to {} (medians of {} and then {} runs).", what,
                              span_text(before), span_text(median_duration(times.last(recent))),
                              earlier.size(), recent));
}

void note_slower_responses(ExperimentTrend& trend) {
  std::vector<Duration> recoveries;
  std::map<Link, std::vector<Duration>> links;
  for (const PastRun& run : trend.runs) {
    if (run.time_to_recover) recoveries.push_back(*run.time_to_recover);
    for (const auto& [link, after] : run.links) links[link].push_back(after);
  }
  note_slowing("The time to recover", recoveries, trend.worse);
  if (!trend.worse.empty()) links.erase(Link::kRecovered);  // it would say much the same
  for (const auto& [link, times] : links)
    note_slowing(fmt::format("The time until \"{}\"", link_name(link)), times, trend.worse);
}

void note_lost_passes(ExperimentTrend& trend) {
  const auto& runs = trend.runs;
  const auto passed =
      std::ranges::find(runs.rbegin(), runs.rend(), Outcome::Verdict::kPassed, &PastRun::verdict);
  const auto since = passed - runs.rbegin();
  if (passed == runs.rend() || since == 0) return;
  // One run that could not tell is no news; a drill that no longer tells anything is.
  if (since == 1 && runs.back().verdict == Outcome::Verdict::kInconclusive) return;
  trend.worse.insert(trend.worse.begin(), fmt::format("It last passed on {}, {} ago.",
                                                      history_date(passed->started), counted(since, "run")));
}

std::vector<HistoryWeek> weeks_of(const std::vector<PastRun>& runs) {
  std::vector<HistoryWeek> weeks;
  std::map<Time, std::vector<Duration>> recoveries;
  for (const PastRun& run : runs) {
    const Time monday = monday_of(run.started);
    if (weeks.empty() || weeks.back().monday != monday) weeks.push_back({.monday = monday});
    ++weeks.back().verdicts.at(static_cast<std::size_t>(run.verdict));
    if (run.time_to_recover) recoveries[monday].push_back(*run.time_to_recover);
    if (!run.time_to_recover && run.is_conclusive()) ++weeks.back().unrecovered;
  }
  for (HistoryWeek& week : weeks) {
    if (recoveries.contains(week.monday)) week.time_to_recover = median_duration(recoveries[week.monday]);
  }
  return weeks;
}

}  // namespace

Time monday_of(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  return day - (std::chrono::weekday(day) - std::chrono::Monday);
}

std::vector<ExperimentTrend> trends_of(const std::vector<PastRun>& runs) {
  std::map<std::string, std::vector<PastRun>> by_name;
  for (const PastRun& run : runs) by_name[run.name].push_back(run);
  std::vector<ExperimentTrend> trends;
  for (const auto& [name, own] : by_name) {
    trends.push_back({.name = name, .runs = own, .weeks = weeks_of(own)});
    note_slower_responses(trends.back());
    note_lost_passes(trends.back());
  }
  std::ranges::stable_partition(trends, [](const ExperimentTrend& trend) { return !trend.worse.empty(); });
  return trends;
}

}  // namespace backstay::chaos
