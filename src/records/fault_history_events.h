#pragma once

#include <vector>

#include "records/fault_history_trace.h"

// The rows of a table of events, which are less orderly than the trace's.
namespace backstay {

// Whether most rows are a start and the end that follows it. If not, "repaired" is only a fault's status.
bool events_alternate(std::vector<FaultEvent> events);

// An end whose reason no start of its node gave ends any fault. A start on a node that is down is left out
// as a repeat, unless it has an end of its own: one that gives its reason, or one to spare. The
// latter counts only if `may_nest`, or if no node has more ends than starts.
FaultHistory history_of_loose_events(std::vector<FaultEvent> events, bool may_nest);

}  // namespace backstay
