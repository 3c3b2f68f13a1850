#include "correlate/sample.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>

#include "base/text.h"

namespace backstay {
namespace {

constexpr double kTicksInLongestExposure = 1 << 24;

struct Spelling {
  std::string_view text;
  std::uint32_t index = 0;  // in order of first use
  std::uint32_t uses = 0;
  std::string folded;
};

// Sets each unit's value to the index of its spelling.
std::vector<Spelling> collect_spellings(const Attribute& attribute, std::vector<std::uint32_t>& values) {
  std::vector<Spelling> spellings(1);
  tsl::robin_map<std::string_view, std::uint32_t> indexes{{"", kUnknown}};
  for (std::size_t unit = 0; unit < std::min(values.size(), attribute.values.size()); ++unit) {
    const auto text = trim(attribute.values[unit]);
    const auto [found, is_new] = indexes.try_emplace(text, static_cast<std::uint32_t>(spellings.size()));
    if (is_new) spellings.push_back({.text = text, .index = found->second});
    values[unit] = found->second;
    ++spellings[found->second].uses;
  }
  return spellings;
}

std::optional<Column> number_values(const Attribute& attribute, std::size_t units) {
  Column column{.name = attribute.name, .values = std::vector<std::uint32_t>(units, kUnknown)};
  auto spellings = collect_spellings(attribute, column.values);
  if (std::all_of(spellings.begin() + 1, spellings.end(), [](const auto& one) { return one.uses == 1; })) {
    return std::nullopt;
  }
  for (auto& spelling : spellings) spelling.folded = lower(spelling.text);
  // The commonest spelling of a value comes first, and stands for it.
  std::ranges::sort(spellings, [](const Spelling& a, const Spelling& b) {
    return std::tie(a.folded, b.uses, a.text) < std::tie(b.folded, a.uses, b.text);
  });
  std::vector<std::uint32_t> value_of(spellings.size());
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    if (i == 0 || spellings[i].folded != spellings[i - 1].folded)
      column.spellings.push_back(spellings[i].text);
    value_of[spellings[i].index] = static_cast<std::uint32_t>(column.spellings.size() - 1);
  }
  if (column.spellings.size() <= 2) return std::nullopt;  // "" and one value
  for (auto& value : column.values) value = value_of[value];
  column.complete = std::ranges::find(column.values, kUnknown) == column.values.end();
  return column;
}

}  // namespace

Keys with_key(Keys keys, Key key) {
  keys.insert(std::ranges::upper_bound(keys, key), key);
  return keys;
}

Keys without_key(Keys keys, Key key) {
  std::erase(keys, key);
  return keys;
}

Units difference(const Units& units, const Units& removed) {
  Units rest;
  std::ranges::set_difference(units, removed, std::back_inserter(rest));
  return rest;
}

Sample::Sample(const Population& population)
    : failed_(population.failed.begin(), population.failed.end()), ticks_(failed_.size()) {
  for (const auto& attribute : population.attributes) {
    if (auto column = number_values(attribute, failed_.size())) columns_.push_back(std::move(*column));
  }
  if (population.exposure.empty() || population.exposure.size() != failed_.size()) return;
  const auto [shortest, longest] = std::ranges::minmax(population.exposure);
  if (shortest == longest) return;  // counting is then the sharper test
  tick_ = longest / kTicksInLongestExposure;
  // At least one tick: a failure with no exposure at all would be infinite evidence.
  std::ranges::transform(population.exposure, ticks_.begin(),
                         [&](double exposure) { return std::max(1.0, std::round(exposure / tick_)); });
}

Units Sample::everyone() const {
  Units units(failed_.size());
  std::iota(units.begin(), units.end(), 0);
  return units;
}

Split Sample::split(const Units& scope, const Keys& keys) const {
  Split result;
  for (const auto unit : scope) {
    bool known = true;
    bool inside = true;
    for (const Key key : keys) {
      const auto value = columns_[key.column].values[unit];
      known = known && value != kUnknown;
      inside = inside && value == key.value;
    }
    (inside ? result.inside : known ? result.outside : result.unknown).push_back(unit);
  }
  return result;
}

Tally Sample::tally(const Units& units) const {
  Tally result;
  for (const auto unit : units) result.add(failed_[unit] != 0, ticks_[unit]);
  return result;
}

std::vector<Tally> Sample::tally_by_value(const Units& units, std::uint32_t column) const {
  std::vector<Tally> tallies(columns_[column].spellings.size());
  const auto& values = columns_[column].values;
  if (tick_ > 0) {
    for (const auto unit : units) tallies[values[unit]].add(failed_[unit] != 0, ticks_[unit]);
    return tallies;
  }
  // The search spends most of its time here.
  for (const auto unit : units) {
    Tally& tally = tallies[values[unit]];
    ++tally.total;
    tally.failed += failed_[unit];
  }
  return tallies;
}

Where Sample::where(const Keys& keys) const {
  Where result;
  for (const Key key : keys) {
    result.emplace_back(columns_[key.column].name, columns_[key.column].spellings[key.value]);
  }
  return result;
}

}  // namespace backstay
