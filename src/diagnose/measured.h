#pragma once

#include <optional>
#include <vector>

#include "base/time_zone.h"
#include "diagnose/story.h"

namespace backstay {

// What collect measured of hosts and clocks, as against what is inferred from their logs.
class MeasuredClocks {
 public:
  explicit MeasuredClocks(const std::vector<Story>& stories);

  // What to add to the source's times; 0 if its clock was right. Nothing if no reading covers it.
  std::optional<Duration> shift_of(const Source& source, const Story& story) const;

 private:
  // How far the collector's own clock was behind that of most hosts.
  Duration own_error_{};
};

// The zone in which a collected job ran, for its stamps that name none. Empty if no note gives it.
FromLocal collected_zone(const std::vector<Story>& stories);

// Whether the host, when it was asked, had been up since before this time.
bool was_up_through(const Story& story, Time time);

}  // namespace backstay
