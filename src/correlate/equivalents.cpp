#include "correlate/equivalents.h"

#include <algorithm>

namespace backstay {
namespace {

// Firmware comes in bundles, so dozens of columns can move together, and their combinations are countless.
constexpr std::size_t kMostCombinedKeys = 24;
constexpr std::size_t kMostConjunctions = 20;

// The keys that hold for all of `members` and set them apart from at least one of `others`.
Keys shared_keys(const Sample& sample, const Units& members, const Units& others) {
  Keys shared;
  for (std::uint32_t column = 0; column < sample.columns().size(); ++column) {
    const auto& values = sample.columns()[column].values;
    const Key key{column, values[members.front()]};
    const auto holds = [&](auto unit) { return values[unit] == key.value; };
    const auto differs = [&](auto unit) { return values[unit] != kUnknown && !holds(unit); };
    if (key.value != kUnknown && std::ranges::all_of(members, holds) &&
        std::ranges::any_of(others, differs)) {
      shared.push_back(key);
    }
  }
  return shared;
}

// Being unknown for the others is no way of telling the members from them.
bool sets_apart(const Sample& sample, const Units& others, const Keys& keys) {
  const auto matches = [&](auto unit) {
    return std::ranges::all_of(keys, [&](Key key) { return sample.holds(key, unit); });
  };
  if (std::ranges::any_of(others, matches)) return false;
  const Split split = sample.split(others, keys);
  return split.outside.size() > split.unknown.size();
}

// Each of `combinations` with each key that sorts after its last.
std::vector<Keys> extended(const std::vector<Keys>& combinations, const Keys& shared) {
  std::vector<Keys> result;
  for (const Keys& keys : combinations) {
    for (const Key key : shared) {
      if (keys.empty() || keys.back() < key) result.push_back(with_key(keys, key));
    }
  }
  return result;
}

}  // namespace

std::vector<Keys> equivalent_keys(const Sample& sample, const Units& scope, const Keys& keys) {
  const Units members = sample.split(scope, keys).inside;
  const Units others = difference(scope, members);
  Keys shared = shared_keys(sample, members, others);
  std::vector<Keys> combinations(1);
  std::vector<Keys> found;
  for (std::size_t size = 1; size <= keys.size() && found.empty(); ++size) {
    combinations = extended(combinations, shared);
    for (const Keys& combination : combinations) {
      if (size > 1 && found.size() == kMostConjunctions) break;
      if (sets_apart(sample, others, combination)) found.push_back(combination);
    }
    if (size == keys.size() && std::ranges::find(found, keys) == found.end()) found.push_back(keys);
    shared.resize(std::min(shared.size(), kMostCombinedKeys));
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace backstay
