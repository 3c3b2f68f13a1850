#include "base/time.h"

#include <fmt/format.h>

namespace backstay {

namespace chrono = std::chrono;

std::optional<Time> to_time(const Civil& civil) {
  const auto within = [](int value, int low, int high) { return value >= low && value <= high; };
  if (!within(civil.year, 1, 9999) || !within(civil.month, 1, 12) || !within(civil.day, 1, 31) ||
      !within(civil.hour, 0, 23) || !within(civil.minute, 0, 59) || !within(civil.second, 0, 60)) {
    return std::nullopt;
  }
  const auto date = chrono::year(civil.year) / civil.month / civil.day;
  if (!date.ok()) return std::nullopt;
  return chrono::sys_days(date) + chrono::seconds(civil.hour * 3600 + civil.minute * 60 + civil.second) +
         Duration(civil.microsecond);
}

Civil to_civil(Time time) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(time - midnight);
  return {static_cast<int>(date.year()),
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day())),
          static_cast<int>(clock.hours().count()),
          static_cast<int>(clock.minutes().count()),
          static_cast<int>(clock.seconds().count()),
          static_cast<int>(clock.subseconds().count())};
}

Time add_years(Time time, int years) {
  const auto midnight = chrono::floor<chrono::days>(time);
  return chrono::sys_days(chrono::year_month_day(midnight) + chrono::years(years)) + (time - midnight);
}

std::string format_time(Time time) {
  const Civil c = to_civil(time);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", c.year, c.month, c.day, c.hour, c.minute,
                     c.second, c.microsecond == 0 ? "" : fmt::format(".{:06}", c.microsecond));
}

std::string format_duration(Duration duration) {
  const auto seconds = chrono::round<chrono::seconds>(chrono::abs(duration)).count();
  const auto pair = [](auto large, char large_unit, auto small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{} {}{}", large, large_unit, small, small_unit);
  };
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return pair(seconds / 60, 'm', seconds % 60, 's');
  const auto minutes = (seconds + 30) / 60;
  if (minutes < 48 * 60) return pair(minutes / 60, 'h', minutes % 60, 'm');
  return pair(minutes / (24 * 60), 'd', minutes / 60 % 24, 'h');
}

}  // namespace backstay
