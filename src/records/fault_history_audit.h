#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "base/result.h"
#include "formats/json.h"
#include "records/fault_history.h"

namespace backstay {

// As much of a record of a controller's audit as a fault history needs.
struct AuditEntry {
  std::uint64_t id = 0;
  Time time;
  std::string node;
  std::string from, to;  // phases, if it moved
  std::string text;
  bool has_evidence = false;
  std::optional<std::string> failure;  // the glyph of a fatal finding that was not injected
};

[[nodiscard]] Result<AuditEntry> audit_entry_from(const Json& record);

// `entries` are in the order of their ids. `present` names the nodes that the controller still has.
FaultHistory history_of_audit(std::span<const AuditEntry> entries, const std::set<std::string>& present,
                              Time now);

}  // namespace backstay
