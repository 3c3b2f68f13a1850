#pragma once

#include "chaos/history.h"
#include "os/terminal.h"

namespace backstay::chaos {

struct HistoryWeek {
  Time monday;                              // at midnight, UTC
  std::array<std::size_t, 4> verdicts{};    // how many of each
  std::optional<Duration> time_to_recover;  // the median
  std::size_t unrecovered = 0;              // conclusive runs that were not seen to recover
};

struct ExperimentTrend {
  std::string name;
  std::vector<PastRun> runs;       // at least one, the oldest first
  std::vector<HistoryWeek> weeks;  // that have runs
  std::vector<std::string> worse;  // a sentence for each way in which it is getting worse
};

// Those that are getting worse come first. `runs` are the oldest first.
std::vector<ExperimentTrend> trends_of(const std::vector<PastRun>& runs);

// In history_views.cpp.
std::string trends_text(const std::vector<ExperimentTrend>& trends, Terminal terminal = {});
std::string trends_json(const std::vector<ExperimentTrend>& trends);
std::string trends_html(const std::vector<ExperimentTrend>& trends);

inline std::string history_date(Time time) { return format_time(time).substr(0, 10); }
Time monday_of(Time time);

}  // namespace backstay::chaos
