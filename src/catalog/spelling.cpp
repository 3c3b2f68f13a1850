#include "catalog/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace backstay {
namespace {

constexpr std::size_t kLongestList = 20;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (to_lower(letter) == to_lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> near_spellings(std::string_view word, const std::vector<std::string_view>& known,
                                        std::size_t at_most) {
  const std::size_t allowed = word.size() < 5 ? 1 : 2;
  std::vector<std::pair<std::size_t, std::string_view>> ranked;
  for (const auto candidate : known) {
    if (word.size() > candidate.size() + allowed) continue;
    const std::size_t distance = edit_distance(word, candidate);
    if (distance <= allowed) ranked.emplace_back(distance, candidate);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> nearest;
  for (std::size_t i = 0; i < std::min(at_most, ranked.size()); ++i) nearest.emplace_back(ranked[i].second);
  return nearest;
}

std::string spelling_hint(std::string_view word, const std::vector<std::string_view>& known) {
  const auto nearest = near_spellings(word, known, 1);
  if (!nearest.empty()) return fmt::format("; did you mean \"{}\"?", nearest.front());
  if (known.size() > kLongestList) return "";
  return fmt::format("; expected one of {}", fmt::join(known, ", "));
}

}  // namespace backstay
