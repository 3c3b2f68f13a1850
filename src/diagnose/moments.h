#pragma once

#include <optional>
#include <set>
#include <vector>

#include "diagnose/boots.h"
#include "diagnose/story.h"

namespace backstay {

// An instant at which many hosts failed, found before clocks are aligned so that wrong ones can be set by it.
struct Moment {
  Time time;
  std::size_t hosts = 0;
  std::set<const Glyph*> glyphs;   // that its hosts logged
  bool logs_stop_sharply = false;  // its hosts' own logs break off just before it
  bool boots_agree_better =
      false;  // its hosts' BMCs agree on it better when set by their boots than as they are
  std::optional<Time> logged_as;   // by a group of BMCs that are wrong alike
  std::optional<Time> logs_start;  // the medians for its hosts
  std::optional<Time> logs_end;
};

// The largest first. Uses each story's presence.
std::vector<Moment> find_moments(const std::vector<Story>& stories, const BootDelay& delay);

}  // namespace backstay
