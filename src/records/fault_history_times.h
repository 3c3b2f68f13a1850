#pragma once

#include <optional>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

// Times and durations as people put them in tables.
namespace backstay {

// "h", "Hours", "min".
std::optional<Duration> time_unit_named(std::string_view word);

// Which comes first in a date such as 03/04/2026.
enum class DateOrder { kNotAtIssue, kUnclear, kDayFirst, kMonthFirst };
DateOrder date_order_of(std::string_view cell);

// "10:00", with no date.
bool is_time_of_day(std::string_view cell);

// A date with or without a time and a zone; a spreadsheet's serial date; an epoch time in seconds or less; or
// a count of `unit`, days by default, since 1970-01-01. With no zone, UTC.
[[nodiscard]] Result<Time> parse_time_cell(std::string_view cell, std::optional<Duration> unit,
                                           DateOrder order);

// "90m", "1,5 hours", "2 days 03:00:00", "1-02:30:00"; or a number, but only if there is a `unit`.
[[nodiscard]] Result<Duration> parse_duration_cell(std::string_view cell, std::optional<Duration> unit);

}  // namespace backstay
