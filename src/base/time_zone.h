#pragma once

#include <functional>
#include <string>

#include "base/result.h"
#include "base/time.h"

namespace backstay {

// Turns a local time that was read as if it were UTC into the true time.
using FromLocal = std::function<Time(Time)>;

// `name` is an IANA name such as "Europe/Berlin", or "local" for this machine's zone.
[[nodiscard]] Result<FromLocal> load_time_zone(const std::string& name);

}  // namespace backstay
