#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace backstay {

// The words in which the controller publishes a node's health, and `place` reads it.

// Below this share of nominal speed, a node is a laggard.
inline constexpr double kLaggardBelow = 0.9;

enum class SpeedClass : std::uint8_t { kSlow, kNormal, kFast };
inline constexpr std::array<std::string_view, 3> kSpeedClassNames{"slow", "normal", "fast"};
inline constexpr double kFastFrom = 0.95;

constexpr SpeedClass speed_class_at(double speed) {
  if (speed < kLaggardBelow) return SpeedClass::kSlow;
  return speed < kFastFrom ? SpeedClass::kNormal : SpeedClass::kFast;
}

// Of failing again soon. In the InfiniteHBD trace 22% of repaired nodes failed again within a day and 31%
// within a week, while older faults predicted next to nothing.
enum class Risk : std::uint8_t { kLow, kRaised, kHigh };
inline constexpr std::array<std::string_view, 3> kRiskNames{"low", "raised", "high"};

// `since_fault` runs from the end of the node's last fault; none if it has had none.
constexpr Risk risk_after(std::optional<Duration> since_fault) {
  if (!since_fault || *since_fault >= std::chrono::days(7)) return Risk::kLow;
  return *since_fault >= std::chrono::days(1) ? Risk::kRaised : Risk::kHigh;
}

constexpr std::string_view name_of_risk(Risk risk) { return kRiskNames.at(static_cast<std::size_t>(risk)); }
constexpr std::string_view name_of_speed(SpeedClass speed) {
  return kSpeedClassNames.at(static_cast<std::size_t>(speed));
}

}  // namespace backstay
