#include "controller/standing.h"

#include <algorithm>

namespace backstay::fleet {
namespace {

// Long enough for a drill to see the next job go elsewhere.
constexpr Duration kInjectedRiskLasts = std::chrono::hours(1);
constexpr double kMarginToRise = 0.02;

bool is_real(const Finding& fault) { return !fault.injected; }

template <typename Kind>
bool has_fault(const Node& node, Kind is_of_kind) {
  return std::ranges::any_of(node.evidence, is_of_kind) || std::ranges::any_of(node.faults(), is_of_kind);
}

}  // namespace

std::optional<Time> last_fault_of(const Node& node, Time now) {
  return has_fault(node, is_real) ? now : node.fault_ended;
}

Risk risk_of(const Node& node, Time now) {
  const auto injected = has_fault(node, &Finding::injected) ? now : node.injected_fault_ended;
  if (injected && now - *injected < kInjectedRiskLasts) return Risk::kHigh;
  const auto real = last_fault_of(node, now);
  return risk_after(real ? std::optional(now - *real) : std::nullopt);
}

void note_end_of_faults(Node& node, std::span<const Finding> faults, Time ended) {
  for (const Finding& fault : faults) {
    std::optional<Time>& last = fault.injected ? node.injected_fault_ended : node.fault_ended;
    last = std::max(last.value_or(ended), ended);
  }
}

void note_speed(Node& node, double speed, Time now) {
  const SpeedClass plain = speed_class_at(speed);
  node.speed_class =
      std::clamp(node.speed_class.value_or(plain), speed_class_at(speed - kMarginToRise), plain);
  node.speed = speed;
  node.speed_at = now;
}

}  // namespace backstay::fleet
