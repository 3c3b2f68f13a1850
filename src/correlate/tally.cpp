#include "correlate/tally.h"

#include <algorithm>
#include <cmath>

#include "base/statistics.h"

namespace backstay {
namespace {

// In standard deviations.
constexpr double kClearLink = 4;
constexpr double kMissingLink = 2;

// The rate test assumes that more exposure brings more failures. Where outcomes have nothing to do with
// exposure, it would blame every group that is merely young. So look within each group: is the exposure of
// the failed units that of a random draw, although a constant rate would have made it visibly longer? A clear
// link of either sign is accepted, since exposure often ends with the failure.
bool outcomes_ignore_exposure(const Tally& group, const Tally& others) {
  double observed = 0;
  double variance = 0;
  for (const Tally& part : {group, others}) {
    if (part.total < 2) continue;
    const double mean = part.exposure / part.total;
    const double spread = part.squared_exposure / part.total - mean * mean;
    if (spread < mean * mean * 1e-9) continue;  // only rounding
    const double draws = static_cast<double>(part.failed) * (part.total - part.failed) / (part.total - 1);
    observed += part.failed_exposure / mean - part.failed;
    variance += draws * spread / (mean * mean);
  }
  // Drawing in proportion to exposure shifts the sum by just its variance.
  const double predicted = variance;
  const double deviation = std::sqrt(variance);
  return std::abs(observed) < kClearLink * deviation && predicted - observed > kMissingLink * deviation;
}

// A unit fails only once. If its exposure ran on after that, a group in which most have failed seems to have
// a low rate. This is the exposure that gives its share of failures at a constant rate.
double exposure_at_risk(const Tally& tally) {
  const double share = tally.failed / (tally.total + 1.0);
  return share == 0 ? tally.exposure : tally.exposure * share / -std::log1p(-share);
}

// A table does not say whether exposure ends with the failure, so take the reading that flatters the group.
double share_of_exposure(const Tally& group, const Tally& others) {
  const double at_risk = exposure_at_risk(group);
  return std::max(group.exposure / (group.exposure + others.exposure),
                  at_risk / (at_risk + exposure_at_risk(others)));
}

}  // namespace

Tally operator+(const Tally& a, const Tally& b) {
  return {a.total + b.total, a.failed + b.failed, a.exposure + b.exposure,
          a.failed_exposure + b.failed_exposure, a.squared_exposure + b.squared_exposure};
}

Tally operator-(const Tally& whole, const Tally& part) {
  return {whole.total - part.total, whole.failed - part.failed, whole.exposure - part.exposure,
          whole.failed_exposure - part.failed_exposure, whole.squared_exposure - part.squared_exposure};
}

double log_p_of_excess(const Tally& group, const Tally& others) {
  if (others.total == 0 || group.rate() <= others.rate()) return 0;
  const Tally all = group + others;
  // An attribute that is known only for failed units says nothing, however their exposures differ.
  if (all.failed == all.total) return 0;
  const auto by_count = [&] {
    return log_hypergeometric_tail(group.failed, group.total, all.failed, all.total);
  };
  if (all.exposure == 0) return by_count();
  const double by_rate = log_binomial_tail(group.failed, all.failed, share_of_exposure(group, others));
  return outcomes_ignore_exposure(group, others) ? std::max(by_rate, by_count()) : by_rate;
}

}  // namespace backstay
