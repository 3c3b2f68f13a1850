#pragma once

#include <string>
#include <vector>

#include "chaos/kind.h"

namespace backstay::chaos::dcgm {

// One value that a fault puts into the engine's cache.
struct Field {
  enum class Change : std::uint8_t { kSet, kAdd, kSetBits };

  unsigned id = 0;
  std::string_view key;  // of gpu/keys.h, under which it is read back
  std::string_view what;
  Change change = Change::kSet;
  std::uint64_t amount = 0;
};

inline constexpr unsigned kXidField = 230;

// Pure. The fault's kind must be one of dcgm_faults().
std::vector<Field> fields_of(const Fault& fault);
// The starts of the names of the findings that those values cause.
[[nodiscard]] Result<std::vector<std::string>> glyphs_of(const Fault& fault);

}  // namespace backstay::chaos::dcgm
