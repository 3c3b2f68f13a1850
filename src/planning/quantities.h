#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace backstay::planning {

// A plan keeps times as seconds in a double: an MTBF may be centuries, and a job's share of it microseconds.
inline constexpr double kHourS = 3600;
inline constexpr double kDayS = 24 * kHourS;
inline constexpr double kYearS = 365 * kDayS;

// Errors quote the text, and leave it to the caller to say whose it is.

// "200ms", "1h30m", "5200h", "2w", "1y". Only zero needs no unit, since "5200" could be hours or seconds.
[[nodiscard]] Result<double> parse_seconds(std::string_view text);
// "70B", "350M", "1.8T"
[[nodiscard]] Result<double> parse_parameters(std::string_view text);
// "4GB/s", "500MiB/s"
[[nodiscard]] Result<double> parse_bytes_per_second(std::string_view text);
// "25%" or "0.25"
[[nodiscard]] Result<double> parse_share(std::string_view text);
// "1.89" or "$1.89"
[[nodiscard]] Result<double> parse_amount(std::string_view text);

// "0.2s", "1h 7m", "11.4 years"
std::string time_text(double seconds);
// "8.86", "0.0072", "27,600"
std::string number_text(double number);
// "$1,200", "-$35"
std::string money_text(double dollars);
// "98.52%". Only all is 100%.
std::string percent_text(double share);

}  // namespace backstay::planning
