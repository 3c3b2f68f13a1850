#pragma once

#include <string>
#include <vector>

#include "logs/reader.h"
#include "logs/stamps.h"

namespace backstay {

// A reader holds at most so many entries back, to put them in order. IPMI numbers them in 16 bits.
inline constexpr std::size_t kMaxHeldEntries = 100'000;

// One entry of a vendor's log, from Redfish or racadm.
struct BmcEntry {
  std::uint64_t line = 0;
  std::uint64_t sequence = 0;  // the vendor's running number, if any
  Stamp stamp;
  std::optional<Time> true_time;
  std::string id;
  std::string sensor;
  std::string message;
  std::uint64_t count = 1;
  bool cleared = false;
};

// Delivers a log oldest first, whichever way its vendor lists it.
void emit_oldest_first(std::vector<BmcEntry>& entries, const StreamContext& context);

}  // namespace backstay
