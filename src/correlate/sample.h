#pragma once

#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

#include "correlate/common_cause.h"
#include "correlate/tally.h"

namespace backstay {

using Units = std::vector<std::uint32_t>;  // indexes into the population, ascending

// "This column has this value."
struct Key {
  std::uint32_t column = 0;
  std::uint32_t value = 0;

  auto operator<=>(const Key&) const = default;
};
using Keys = std::vector<Key>;  // all of which hold; ascending

Keys with_key(Keys keys, Key key);
Keys without_key(Keys keys, Key key);

inline constexpr std::uint32_t kUnknown = 0;

struct Column {
  std::string_view name;
  std::vector<std::string_view> spellings;  // by value; sorted, so that no tie depends on the order of rows
  std::vector<std::uint32_t> values;        // by unit
  bool complete = true;                     // no value is kUnknown
};

// The units of a scope by whether some keys hold.
struct Split {
  Units inside;
  Units outside;
  Units unknown;  // lack a value in one of the keys' columns
};

// A population with its values numbered, and without the columns that cannot group its units. The population
// must outlive it.
class Sample {
 public:
  explicit Sample(const Population& population);

  const std::vector<Column>& columns() const { return columns_; }
  Units everyone() const;
  bool holds(Key key, std::uint32_t unit) const { return columns_[key.column].values[unit] == key.value; }
  Split split(const Units& scope, const Keys& keys) const;

  Tally tally(const Units& units) const;
  std::vector<Tally> tally_by_value(const Units& units, std::uint32_t column) const;
  // A tally's exposure in the population's own unit.
  double exposure_of(const Tally& tally) const { return tally.exposure * tick_; }

  Where where(const Keys& keys) const;

 private:
  std::vector<Column> columns_;
  std::vector<std::uint8_t> failed_;
  std::vector<double> ticks_;  // exposure in whole ticks, so that sums are exact in any order
  double tick_ = 0;
};

Units difference(const Units& units, const Units& removed);

}  // namespace backstay
