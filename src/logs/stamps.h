#pragma once

#include <optional>
#include <string_view>

#include "base/time.h"
#include "logs/record.h"
#include "logs/scanner.h"

namespace backstay {

// A time as a log wrote it. Each scan_ function moves the scanner only if it succeeds.
struct Stamp {
  Time time;
  Clock clock = Clock::kNone;
};

// Stamps with no year are first read in this leap year; with_year() then moves them.
inline constexpr int kPlaceholderYear = 2000;

// "2026-03-03T10:00:00.4+01:00". The T may be a space, the point a comma, and the zone absent.
std::optional<Stamp> scan_iso_stamp(Scanner& scanner);
// "[Tue ]Mar  3 [2026 ]10:00:00[.4][ UTC][ 2026]", with the month in one of the usual locales, or as "3月".
std::optional<Stamp> scan_named_month_stamp(Scanner& scanner);
// "10:00:00[.4][ PM]"
bool scan_time_of_day(Scanner& scanner, Civil& civil);
// "Z", "+01:00", "-0500", "+07" or a well-known name such as "EST": how far the zone is ahead of UTC.
std::optional<Duration> scan_zone(Scanner& scanner);
// "1234.567890"
std::optional<Duration> scan_seconds(Scanner& scanner);

// 1 to 12, or 0.
int month_number(std::string_view name);

// Gives a year to a Clock::kNoYear stamp: the one that puts it at most a month before `previous`, the log's
// last time; or, for the first, the latest that does not put it after the file was `modified`.
Time with_year(Time stamp, std::optional<Time> previous, Time modified);
// Whether a guessed year must be too late. Zones differ, so there is some slack.
bool is_after_file(Time time, Time modified);
// The years, 0 or fewer, to add to all guessed dates of a log once its `last` is known: it may have run past
// New Year.
int years_past_file(Time last, Time modified);

// A BMC that was never told the date counts from 1970; such a time is an uptime.
Stamp as_bmc_stamp(Stamp stamp);

}  // namespace backstay
