#pragma once

#include <set>
#include <vector>

#include "diagnose/story.h"

namespace backstay {

// An instant at which many hosts failed, found before clocks are aligned so that wrong ones can be set by it.
struct Moment {
  Time time;
  std::size_t hosts = 0;
  std::set<const Glyph*> glyphs;   // logged at this time by a clock that agrees
  std::optional<Time> logs_start;  // the medians for its hosts
  std::optional<Time> logs_end;
};

// The largest first. Uses each story's presence.
std::vector<Moment> find_moments(const std::vector<Story>& stories);

// The first fault of a source's last run of faults, which is the one that a crash would have left; or null.
const Burst* last_fault(const Source& source);

// Whether a host dies at the instant of this glyph. A watchdog fires minutes after the death.
bool marks_death(const Glyph& glyph);

// Whether two times differ by whole half hours up to 14 hours, by whole years, or by both.
bool is_zone_or_year_apart(Time a, Time b);

}  // namespace backstay
