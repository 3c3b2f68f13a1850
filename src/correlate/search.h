#pragma once

#include <optional>
#include <vector>

#include "correlate/sample.h"

namespace backstay {

// Some keys, tested against the other units of a scope for which their columns are known.
struct Finding {
  Keys keys;
  Tally inside;
  Tally outside;
  double log_p = 0;  // corrected for the number of hypotheses

  bool significant() const;
};

// Looks for what the failed units of one scope have in common.
class Search {
 public:
  Search(const Sample& sample, Units scope);

  // The significant group of up to three keys with the least corrected p-value, simplified.
  std::optional<Finding> strongest() const;
  Finding test(const Keys& keys) const;
  // Drops each key that the data do not call for, as long as what is left is significant.
  Finding simplified(Finding finding) const;

 private:
  std::vector<Finding> extensions(const Keys& keys) const;
  std::optional<Finding> best_value(const Keys& keys, std::uint32_t column, const std::vector<Tally>& tallies,
                                    const Tally& known) const;
  double log_hypotheses(const Keys& keys) const;
  bool needs(const Keys& keys, Key key) const;

  const Sample& sample_;
  Units scope_;
  std::vector<std::vector<Tally>> tallies_;  // of the scope, by column and value
  std::vector<std::uint32_t> groups_;        // by column: how many of its values can be tested
  std::vector<std::uint32_t> columns_;       // those with any
};

// Whether `rest`, which is what remains of a group without its worst part, still fails well above
// `background`.
bool well_above(const Tally& rest, const Tally& background);

}  // namespace backstay
