#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "diagnose/moments.h"
#include "diagnose/story.h"

namespace backstay {

// What the fleet as a whole says about time.
struct FleetTime {
  BootDelay boot_delay;
  std::vector<Moment> moments;
  std::optional<Time> horizon;  // about when the logs were collected
};

FleetTime read_fleet_time(const std::vector<Story>& stories);

struct Alignment {
  Duration shift{};
  std::string_view by;  // the shared event
};

// How to move a BMC's log to agree with its host's logs and with the fleet; nothing if it agrees as it is, or
// if no shared event tells.
std::optional<Alignment> align_bmc(const Source& bmc, const Story& story, const FleetTime& fleet);

}  // namespace backstay
