#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "records/controller_client.h"

namespace backstay {

// When the nodes of a fleet failed. Injected faults are not in it.
struct FaultHistory {
  struct Fault {
    std::size_t node = 0;  // a place in `names`
    Time start;
    std::optional<Time> end;  // when it was fit again; none if that was never recorded
    std::string kind;         // in the source's words; may be empty
  };

  std::vector<std::string> names;    // of the nodes that failed
  std::optional<std::size_t> nodes;  // the whole fleet, if the source knows
  Time start, end;                   // what was watched; every fault starts within
  bool has_ends = true;              // false if the source never says when a node came back
  std::vector<Fault> faults;         // by start. Those of one node may overlap
  std::vector<std::string> warnings;
};

// The InfiniteHBD trace's JSON, or a table (see docs/fault-history.md).
[[nodiscard]] Result<FaultHistory> read_fault_history(const std::string& path);
// The same, of what read_document() gave.
[[nodiscard]] Result<FaultHistory> parse_fault_history(std::string_view document, const std::string& path);
// The faults that stopped a node in service, from a controller's audit. Waits while the controller is busy.
[[nodiscard]] Result<FaultHistory> fetch_fault_history(fleet::ControllerClient& client);

}  // namespace backstay
