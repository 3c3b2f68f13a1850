#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace backstay {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

// A date and time of day, with no zone.
struct Civil {
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int microsecond = 0;
};

// Reads the fields as UTC; nothing if there is no such date or time.
std::optional<Time> to_time(const Civil& civil);
Civil to_civil(Time time);
// The same date and time in another year. 29 February becomes 1 March where it must.
Time add_years(Time time, int years);

// RFC 3339 in UTC, with a fraction only where there is one: "2026-03-03T10:00:00.400000Z".
std::string format_time(Time time);
// The size of a duration in its two largest units: "45s", "7m 30s", "3h", "1307d 6h".
std::string format_duration(Duration duration);

}  // namespace backstay
