#pragma once

#include "diagnose/story.h"

namespace backstay {

// What one host's logs say about when it failed, for those who set clocks by that.

// The first fault of a source's last run of faults, which is the one that a crash would have left; or null.
const Burst* last_fault(const Source& source);

// Whether a host dies at the instant of this glyph. A watchdog fires minutes after the death.
bool marks_death(const Glyph& glyph);

// Whether a host that died at `time` could have left its own logs as they are.
bool could_die_at(const Presence& presence, Time time);
// Whether they break off within seconds of it.
bool stops_just_before(const Presence& presence, Time time);

// Most time zones are whole half hours apart.
inline Duration nearest_half_hours(Duration duration) {
  return std::chrono::round<std::chrono::duration<std::int64_t, std::ratio<1800>>>(duration);
}

// Whether two times differ by whole half hours up to 14 hours, by whole years, or by both.
bool is_zone_or_year_apart(Time a, Time b);

// Whether two sources' faults would be logged at the same instant.
bool is_same_fault(const Burst& a, const Burst& b);

}  // namespace backstay
