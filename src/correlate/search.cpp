#include "correlate/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

namespace backstay {
namespace {

// The chance that one search of random failures finds anything, and how it is shared among groups of one, two
// and three keys.
constexpr double kFalseAlarms = 0.01;
constexpr std::array kShares{0.5, 0.4, 0.1};
// How many of the best groups of one key, and then of two, are tried with a further key.
constexpr std::array<std::size_t, 2> kExtended{10, 4};
// A part of a real conjunction shows some excess by itself.
constexpr double kWorthExtending = 0.2;
constexpr double kKeyIsNeeded = 0.1;
constexpr double kRestIsAbove = 0.002;
constexpr double kRestRateRatio = 2;

bool stronger(const Finding& a, const Finding& b) {
  return std::tie(a.log_p, a.keys) < std::tie(b.log_p, b.keys);
}

Tally sum_of_known(const std::vector<Tally>& by_value) {
  return std::accumulate(by_value.begin() + 1, by_value.end(), Tally{});
}

void keep_most_promising(std::vector<Finding>& findings, std::size_t count) {
  std::erase_if(findings, [](const Finding& finding) {
    return log_p_of_excess(finding.inside, finding.outside) > std::log(kWorthExtending);
  });
  std::ranges::sort(findings, stronger);
  const auto repeats = std::ranges::unique(findings, {}, &Finding::keys);
  findings.erase(repeats.begin(), repeats.end());
  findings.resize(std::min(findings.size(), count));
}

}  // namespace

bool Finding::significant() const { return inside.failed >= 2 && log_p <= std::log(kFalseAlarms); }

bool well_above(const Tally& rest, const Tally& background) {
  return rest.rate() >= kRestRateRatio * background.rate() &&
         log_p_of_excess(rest, background) <= std::log(kRestIsAbove);
}

Search::Search(const Sample& sample, Units scope) : sample_(sample), scope_(std::move(scope)) {
  for (std::uint32_t column = 0; column < sample.columns().size(); ++column) {
    const auto& tallies = tallies_.emplace_back(sample.tally_by_value(scope_, column));
    const auto known = sum_of_known(tallies).total;
    const auto groups = std::count_if(tallies.begin() + 1, tallies.end(), [&](const Tally& tally) {
      return tally.total >= 2 && tally.total < known;
    });
    groups_.push_back(static_cast<std::uint32_t>(groups));
    if (groups > 0) columns_.push_back(column);
  }
}

// Bonferroni's correction with weights: each set of columns has an equal share, which its values divide. So a
// column of 600 racks costs a column of three versions nothing. Groups that are never tried count as well.
double Search::log_hypotheses(const Keys& keys) const {
  double count = 1 / kShares[std::min(keys.size(), kShares.size()) - 1];
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto choices = std::max(columns_.size(), keys.size()) - i;
    count *=
        static_cast<double>(choices * std::max(groups_[keys[i].column], 1U)) / static_cast<double>(i + 1);
  }
  return std::log(count);
}

Finding Search::test(const Keys& keys) const {
  const Split split = sample_.split(scope_, keys);
  Finding finding{keys, sample_.tally(split.inside), sample_.tally(split.outside)};
  finding.log_p = log_p_of_excess(finding.inside, finding.outside) + log_hypotheses(keys);
  return finding;
}

std::optional<Finding> Search::best_value(const Keys& keys, std::uint32_t column,
                                          const std::vector<Tally>& tallies, const Tally& known) const {
  std::uint32_t best = kUnknown;
  double best_log_p = 0;
  for (std::uint32_t value = 1; value < tallies.size(); ++value) {
    const Tally& tally = tallies[value];
    if (tally.failed < 2) continue;
    if (best != kUnknown && tally.failed <= tallies[best].failed && tally.size() >= tallies[best].size())
      continue;
    const double log_p = log_p_of_excess(tally, known - tally);
    if (log_p < best_log_p) std::tie(best, best_log_p) = std::pair(value, log_p);
  }
  if (best == kUnknown) return std::nullopt;
  const Keys extended = with_key(keys, {column, best});
  return Finding{extended, tallies[best], known - tallies[best], best_log_p + log_hypotheses(extended)};
}

// For each other column, `keys` with the best of its values.
std::vector<Finding> Search::extensions(const Keys& keys) const {
  const Split split = sample_.split(scope_, keys);
  const Tally unknown = sample_.tally(split.unknown);
  std::vector<Finding> findings;
  for (const auto column : columns_) {
    if (std::ranges::find(keys, column, &Key::column) != keys.end()) continue;
    const bool overlap = !split.unknown.empty() && !sample_.columns()[column].complete;
    const Tally known = sum_of_known(tallies_[column]) -
                        (overlap ? sum_of_known(sample_.tally_by_value(split.unknown, column)) : unknown);
    const auto tallies = keys.empty() ? tallies_[column] : sample_.tally_by_value(split.inside, column);
    if (auto best = best_value(keys, column, tallies, known)) findings.push_back(std::move(*best));
  }
  return findings;
}

std::optional<Finding> Search::strongest() const {
  std::optional<Finding> best;
  std::vector<Finding> level(1);
  for (std::size_t size = 0; size < kShares.size(); ++size) {
    std::vector<Finding> next;
    for (const Finding& finding : level)
      std::ranges::move(extensions(finding.keys), std::back_inserter(next));
    for (const Finding& finding : next) {
      if (finding.significant() && (!best || stronger(finding, *best))) best = finding;
    }
    if (size < kExtended.size()) keep_most_promising(next, kExtended[size]);
    level = std::move(next);
  }
  if (!best) return std::nullopt;
  return simplified(*best);
}

// A key belongs in a conjunction if the units that lack only this key fail less than those that have it, and
// look more like the background than like them.
bool Search::needs(const Keys& keys, Key key) const {
  const Split by_others = sample_.split(scope_, without_key(keys, key));
  const Split by_key = sample_.split(by_others.inside, {key});
  const Tally rest = sample_.tally(by_key.outside);
  const Tally background = sample_.tally(sample_.split(by_others.outside, {key}).outside);
  const double choices = static_cast<double>(std::max<std::size_t>(columns_.size() * groups_[key.column], 1));
  const double log_p = log_p_of_excess(sample_.tally(by_key.inside), rest) + std::log(choices);
  return log_p <= std::min(std::log(kKeyIsNeeded), log_p_of_excess(rest, background)) &&
         !well_above(rest, background);
}

Finding Search::simplified(Finding finding) const {
  while (finding.keys.size() > 1) {
    std::optional<Finding> simpler;
    for (const Key key : finding.keys) {
      if (needs(finding.keys, key)) continue;
      Finding without = test(without_key(finding.keys, key));
      if (without.significant() && (!simpler || stronger(without, *simpler))) simpler = std::move(without);
    }
    if (!simpler) break;
    finding = std::move(*simpler);
  }
  return finding;
}

}  // namespace backstay
