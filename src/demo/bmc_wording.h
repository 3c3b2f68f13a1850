#pragma once

#include <string_view>

#include "demo/machine.h"

namespace backstay::demo {

// How one vendor's BMC records one kind of event.
struct Wording {
  Vendor vendor;
  Sensed what;
  std::string_view id;
  std::string_view severity;
  std::string_view group;    // the sensor, sensor type, class or category, as the vendor has it
  std::string_view message;  // {0} is the event's part and {1} its version; in `group` too
};

// Null where that vendor's log leaves the event out.
const Wording* find_wording(Vendor vendor, Sensed what);

}  // namespace backstay::demo
