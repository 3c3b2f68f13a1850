#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "records/fault_history.h"

namespace backstay {

struct FaultEvent {
  Time time;
  std::string node;
  bool starts = false;
  std::string type;  // "Hardware Failure: GPU: GPU Lost"
};

// The JSON of the InfiniteHBD trace, in time order and never empty. Its day 0 is 1970-01-01. An error does
// not name the file.
[[nodiscard]] Result<std::vector<FaultEvent>> parse_fault_trace(std::string_view text);

// Of events in time order. An end belongs to the node's oldest open fault of its type, or of any if it has no
// type. The history runs from the first event to the last.
FaultHistory history_of_events(std::span<const FaultEvent> events);

}  // namespace backstay
