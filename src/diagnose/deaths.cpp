#include "diagnose/deaths.h"

#include <algorithm>

namespace backstay {
namespace {

using namespace std::chrono_literals;
using std::chrono::abs;

constexpr Duration kSameInstant = 15s;

}  // namespace

const Burst* last_fault(const Source& source) {
  const Burst* found = nullptr;
  for (auto burst = source.bursts.rbegin(); burst != source.bursts.rend(); ++burst) {
    if (!burst->is_fault()) continue;
    if (found != nullptr && abs(found->first - burst->last) > kSameInstant) break;
    if (found == nullptr || marks_death(*burst->glyph) || !marks_death(*found->glyph)) found = &*burst;
  }
  return found;
}

bool marks_death(const Glyph& glyph) { return glyph.stops_host && !glyph.name.starts_with("watchdog."); }

bool could_die_at(const Presence& presence, Time time) {
  const auto stop = presence.stop_between(time, time);
  return stop && time - stop->last_word <= std::max<Duration>(2 * presence.longest_gap, 90s);
}

bool stops_just_before(const Presence& presence, Time time) {
  return std::ranges::any_of(presence.stops, [&](const Stop& stop) {
    return stop.last_word >= time - 45s && stop.last_word <= time + 30s;
  });
}

bool is_zone_or_year_apart(Time a, Time b) {
  const int years = static_cast<int>(std::chrono::round<std::chrono::years>(b - a).count());
  const auto is_zone = [](Duration apart) {
    return abs(apart) < 14h + 1min && abs(apart - nearest_half_hours(apart)) <= kSameInstant;
  };
  return is_zone(b - add_years(a, years)) || is_zone(b - a - years * std::chrono::days(365));
}

bool is_same_fault(const Burst& a, const Burst& b) {
  const auto x = parse_pci_address(a.component);
  const auto y = parse_pci_address(b.component);
  if (x && y) return same_device(*x, *y);
  return a.glyph == b.glyph || (marks_death(*a.glyph) && marks_death(*b.glyph));
}

}  // namespace backstay
