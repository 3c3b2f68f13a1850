#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "formats/json_writer.h"
#include "records/fault_history.h"
#include "view/page.h"

namespace backstay::planning {

// What happened in a fault history, with no model. docs/fault-history.md defines each figure. One that the
// history cannot give is empty, never zero.
struct HistoryStatistics {
  struct Gaps {
    double median_hours = 0;
    double variation = 0;  // the standard deviation over the mean; 1 if faults are independent
  };
  struct Repairs {
    double mean_hours = 0, median_hours = 0, p90_hours = 0, p99_hours = 0, max_hours = 0;
    std::size_t ended = 0;  // the faults that these figures cover
    std::size_t zero_length = 0;
  };
  struct Downtime {
    std::size_t outages = 0;  // faults that overlap on a node are one
    double node_days = 0;
    double share = 0;                     // of the fleet's time
    double median = 0, p95 = 0, p99 = 0;  // of the nodes down at once, sampled each hour
    std::size_t peak = 0;
  };
  struct Repeats {
    int within_days = 0;
    std::size_t failed_again = 0;
    std::size_t repairs = 0;  // those that were watched for so long
    double chance = 0;        // the share that independent faults would give
  };

  Time start, end;
  double days = 0;  // that rates are taken over
  std::size_t nodes = 0;
  std::size_t faults = 0;
  std::size_t nodes_hit = 0;
  std::vector<std::pair<std::string, std::size_t>> kinds;  // up to their first colon, commonest first
  double rate_per_1000_node_days = 0;
  std::optional<double> node_mtbf_hours, fleet_mtbf_hours;
  std::size_t most_at_one_instant = 0;
  std::size_t most_on_one_node = 0;
  std::optional<Gaps> gaps;
  std::optional<Repairs> repairs;
  std::optional<Downtime> downtime;
  std::vector<Repeats> repeats;  // within 1 and 7 days
  // A node's mean faults in the second half, for those with 0, 1, and 2 or more in the first.
  std::array<std::optional<double>, 3> later_faults;
};

// Fails if `nodes`, the size of the fleet, is less than the history names, or if no time was watched. Call it
// first: the other functions of a history take both for granted.
[[nodiscard]] Result<HistoryStatistics> history_statistics(const FaultHistory& history, std::size_t nodes);

// One object, as the value of the caller's key.
void write_json(JsonWriter& json, const HistoryStatistics& statistics);
// A few fields, with no heading.
void show(Page& page, const HistoryStatistics& statistics);

}  // namespace backstay::planning
