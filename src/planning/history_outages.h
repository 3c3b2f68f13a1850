#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/seconds.h"
#include "base/time.h"
#include "records/fault_history.h"

// What a history's statistics and its fit both count.
namespace backstay::planning {

// A node's time down. Faults that overlap make one.
struct Outage {
  Time start, end;
  bool is_repaired = false;  // or else `end` is only as far as it is known to have been down
  std::optional<Time> next;  // when the node failed again
  std::size_t node = 0;
};

// For each fault, until when its node is known to have been down. One with no end lasts to the end of the
// history, unless the node failed again: then it came back at some time that nobody wrote down.
std::vector<Time> known_ends(const FaultHistory& history);
// By node, and then by time. None goes past the end of the history.
std::vector<Outage> outages_of(const FaultHistory& history);

struct DownCount {
  Time since;
  std::size_t nodes = 0;
};

// Each change in the number of nodes down between these times. The first is at `start`.
std::vector<DownCount> down_counts(std::span<const Outage> outages, Time start, Time end);
std::size_t peak_of(std::span<const DownCount> counts);
double node_seconds_down(std::span<const DownCount> counts, Time end);

// Of the repairs that were followed by a whole `window` of history.
struct Relapses {
  std::size_t repairs = 0;
  std::vector<double> delay_seconds;  // sorted; one for each that the node failed after, within the window
};
Relapses relapses_of(std::span<const Outage> outages, Duration window, Time end);

// The time that rates are taken over.
Duration counted_span(const FaultHistory& history);

// Interpolates between the values, of which there must be one.
double sorted_quantile(std::span<const double> sorted, double quantile);

}  // namespace backstay::planning
