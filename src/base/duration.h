#pragma once

#include <optional>
#include <string_view>

#include "base/time.h"

namespace backstay {

// "500ms", "90s", "1.5h", "30d", "1h30m", "2 weeks"; a bare number is seconds. At most ten years.
std::optional<Duration> parse_duration(std::string_view text);
// The same without a limit, and never bare.
std::optional<double> parse_seconds_with_unit(std::string_view text);

}  // namespace backstay
