#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "diagnose/episodes.h"

namespace backstay {

// A search for silent hosts or for a common cause looks at the whole fleet, so only the largest groups get
// one.
inline constexpr std::size_t kMaxGroupsSearched = 64;

// An incident in the making: episodes that have one cause.
class Group {
 public:
  enum class Kind {
    kOneHost,
    kStorm,        // many hosts at one instant
    kSlow,         // many hosts, one after another
    kUntimed,      // many hosts, in logs that have no dates
    kCoincidence,  // many hosts at one instant, with warnings only
    kSilence,      // many hosts stop at one instant, with no fault logged
  };

  Kind kind = Kind::kOneHost;
  std::vector<Episode> episodes;
  std::vector<std::size_t> silent;  // hosts
  std::size_t unheard = 0;          // other hosts whose logs end before it, but may only have been quiet
  // When the first and the last host began to fail; nothing for logs with no dates.
  std::optional<Time> start;
  std::optional<Time> end;
  bool no_common_cause_with_others = false;  // other hosts had this fault at other times, and share nothing

  const std::set<std::size_t>& affected() const { return hosts_; }
  // Whether the story of most hosts is silence, so that even the fault is an extra chapter.
  bool is_mostly_silent() const { return silent.size() >= 3 * hosts_.size(); }
  // Widens `start` and `end` if the episode is its host's first.
  void add(Episode episode);
  // The episode that names the group: its earliest well-supported cause. There must be episodes.
  const Episode& lead() const;
  // One episode of the glyph that most hosts logged first.
  const Episode& typical() const;

 private:
  std::set<std::size_t> hosts_;
};

}  // namespace backstay
