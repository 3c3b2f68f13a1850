#pragma once

#include <cstddef>

#include "planning/history_fit.h"

namespace backstay::planning {

// How long the rate keeps one level; see FailureProcess::swing.
inline constexpr double kSpellSeconds = 14 * 86400;

constexpr double curve_mean(const QuantileCurve& curve) {
  double mean = 0;
  for (std::size_t i = 1; i < curve.size(); ++i)
    mean += (kCurveQuantiles[i] - kCurveQuantiles[i - 1]) * (curve[i] + curve[i - 1]) / 2;
  return mean;
}

// A curve of zeros stays one.
constexpr QuantileCurve with_mean(QuantileCurve curve, double mean) {
  const double before = curve_mean(curve);
  for (double& value : curve) value *= before > 0 ? mean / before : 0;
  return curve;
}

}  // namespace backstay::planning
