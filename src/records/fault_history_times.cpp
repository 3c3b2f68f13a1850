#include "records/fault_history_times.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "logs/scanner.h"
#include "logs/stamps.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr Duration kOneDay = 24h;
constexpr Duration kTenYears = 3660 * kOneDay;

// With a decimal point or comma.
std::optional<double> decimal_in(std::string_view cell) {
  const auto number = parse_double(replace_all(cell, ",", "."));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

Duration times_unit(double count, Duration unit) {
  return Duration(std::llround(count * static_cast<double>(unit.count())));
}

bool is_within(double count, Duration unit, Duration most) {
  return count >= 0 && count * static_cast<double>(unit.count()) <= static_cast<double>(most.count());
}

// 20260303 and 20260303100000.
std::optional<Time> packed_time(std::string_view cell) {
  if ((cell.size() != 8 && cell.size() != 14) || !cell.starts_with("20") || !parse_u64(cell))
    return std::nullopt;
  const auto part = [&](std::size_t at, std::size_t size) {
    return at < cell.size() ? static_cast<int>(parse_u64(cell.substr(at, size)).value_or(0)) : 0;
  };
  return to_time({part(0, 4), part(4, 2), part(6, 2), part(8, 2), part(10, 2), part(12, 2)});
}

// The ranges that recent times have in each spelling do not overlap.
std::optional<Time> numbered_time(double number, std::optional<Duration> unit) {
  constexpr double kSerialOf1970 = 25569;
  if (unit.value_or(kOneDay) == kOneDay && number >= 30'000 && number < 80'000)
    return std::chrono::round<std::chrono::seconds>(Time(times_unit(number - kSerialOf1970, kOneDay)));
  if (is_within(number, unit.value_or(kOneDay), kTenYears))
    return Time(times_unit(number, unit.value_or(kOneDay)));
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    const double seconds = number / per_second;
    if (seconds >= 4e8 && seconds < 5e9) return Time(times_unit(seconds, 1s));
  }
  return std::nullopt;
}

struct DateField {
  int value = 0;
  std::size_t digits = 0;  // none for a month's name
};

struct DateFields {
  std::array<DateField, 3> fields;
  bool has_dots = false;
};

bool is_date_separator(char c) { return c == '-' || c == '/' || c == '.' || c == ',' || c == ' '; }

std::optional<DateField> scan_date_field(Scanner& scanner) {
  const auto before = scanner.rest.size();
  if (int value = 0; scanner.number(value, 1, 4)) return DateField{value, before - scanner.rest.size()};
  const int month = month_number(scanner.take_while(is_letter).substr(0, 4));
  return month == 0 ? std::nullopt : std::optional(DateField{month, 0});
}

void skip_weekday(Scanner& scanner) {
  constexpr std::array<std::string_view, 7> kDays{"mon", "tue", "wed", "thu", "fri", "sat", "sun"};
  if (std::ranges::find(kDays, lower(scanner.rest.substr(0, 3))) == kDays.end()) return;
  scanner.take_while(is_letter);
  scanner.take_while(is_date_separator);
}

std::optional<DateFields> scan_date_fields(Scanner& scanner) {
  DateFields date;
  skip_weekday(scanner);
  for (std::size_t i = 0; i < date.fields.size(); ++i) {
    if (i > 0) date.has_dots = contains(scanner.take_while(is_date_separator), ".");
    const auto field = scan_date_field(scanner);
    if (!field) return std::nullopt;
    date.fields[i] = *field;
  }
  return scanner.peek() == ':' ? std::nullopt : std::optional(date);
}

DateOrder order_in(const DateFields& date) {
  const auto& [first, second, third] = date.fields;
  if (first.digits == 0 || first.digits > 2 || second.digits == 0 || date.has_dots)
    return DateOrder::kNotAtIssue;
  if (first.value > 12) return DateOrder::kDayFirst;
  return second.value > 12 ? DateOrder::kMonthFirst : DateOrder::kUnclear;
}

Civil civil_from(const DateFields& date, DateOrder order) {
  const auto& [first, second, third] = date.fields;
  if (first.digits == 4) return {first.value, second.value, third.value};
  const int year = third.digits == 2 ? 2000 + third.value : third.value;
  const bool month_first =
      first.digits == 0 || (order_in(date) != DateOrder::kNotAtIssue && order != DateOrder::kDayFirst);
  return month_first ? Civil{year, first.value, second.value} : Civil{year, second.value, first.value};
}

// Unlike a log's, it may lack the seconds.
bool scan_clock(Scanner& scanner, Civil& civil) {
  if (!(scanner.number(civil.hour, 1, 2) && scanner.skip(':') && scanner.number(civil.minute, 2, 2)))
    return false;
  if (scanner.skip(':') && !scanner.number(civil.second, 2, 2)) return false;
  if (scanner.skip('.') || scanner.skip(',')) civil.microsecond = scanner.fraction();
  scanner.skip_spaces();
  const std::string half = lower(scanner.rest.substr(0, 2));
  if ((half != "am" && half != "pm") || civil.hour > 12) return true;
  civil.hour = civil.hour % 12 + (half == "pm" ? 12 : 0);
  scanner.take(2);
  scanner.skip_spaces();
  return true;
}

std::optional<Time> dated_time(std::string_view cell, DateOrder order) {
  Scanner scanner{cell};
  if (const auto stamp = scan_named_month_stamp(scanner);
      stamp && stamp->clock != Clock::kNoYear && scanner.rest.empty())
    return stamp->time;
  scanner = {cell};
  const auto date = scan_date_fields(scanner);
  if (!date) return std::nullopt;
  Civil civil = civil_from(*date, order);
  scanner.take_while([](char c) { return c == 'T' || c == 't' || c == ',' || c == ' '; });
  if (!scanner.rest.empty() && !scan_clock(scanner, civil)) return std::nullopt;
  const auto zone = scanner.rest.empty() || scanner.skip('z') ? Duration() : scan_zone(scanner);
  const auto time = to_time(civil);
  // Go prints a zone's name after its offset.
  if (scanner.skip_spaces()) scanner.take_while(is_upper);
  if (!zone || !time || !scanner.rest.empty() || civil.year < 1970) return std::nullopt;
  return *time - *zone;
}

// "46085 10:00": a serial date or a day number, joined to its time of day.
std::optional<Time> numbered_day_and_clock(std::string_view cell) {
  Scanner scanner{cell};
  const auto digits = scanner.take_while(is_digit);
  const auto number = parse_u64(digits);
  Civil civil;
  if (!number || !scanner.skip(' ') || !scan_clock(scanner, civil) || !scanner.rest.empty())
    return std::nullopt;
  const auto day = digits.size() == 8 ? packed_time(digits) : numbered_time(static_cast<double>(*number), {});
  if (!day || civil.hour > 23 || civil.minute > 59 || civil.second > 60) return std::nullopt;
  return *day + civil.hour * 1h + civil.minute * 1min + civil.second * 1s;
}

// Takes "03:00[:00]", or one number and its unit.
std::optional<Duration> scan_duration_part(Scanner& scanner) {
  const auto number =
      decimal_in(scanner.take_while([](char c) { return is_digit(c) || c == '.' || c == ','; }));
  if (!number || *number > 1e9) return std::nullopt;
  if (scanner.skip(':')) {
    int minutes = 0;
    int seconds = 0;
    if (!scanner.number(minutes, 2, 2) || (scanner.skip(':') && !scanner.number(seconds, 2, 2)))
      return std::nullopt;
    if (scanner.skip('.')) scanner.fraction();
    return times_unit(*number, 1h) + minutes * 1min + seconds * 1s;
  }
  scanner.skip_spaces();
  // Slurm writes days as 1-02:30:00.
  const bool is_slurms = contains(scanner.rest, ":") && scanner.skip('-');
  const auto unit = is_slurms ? kOneDay : time_unit_named(scanner.take_while(is_letter));
  return unit && is_within(*number, *unit, kTenYears) ? std::optional(times_unit(*number, *unit))
                                                      : std::nullopt;
}

}  // namespace

std::optional<Duration> time_unit_named(std::string_view word) {
  constexpr std::array<std::pair<std::string_view, Duration>, 6> kUnits{{{"ms millisecond milliseconds", 1ms},
                                                                         {"s sec secs second seconds", 1s},
                                                                         {"m min mins minute minutes", 1min},
                                                                         {"h hr hrs hour hours", 1h},
                                                                         {"d day days", kOneDay},
                                                                         {"w week weeks", 7 * kOneDay}}};
  for (const auto& [names, unit] : kUnits) {
    const auto is_it = [&](std::string_view name) { return equal_ignoring_case(name, word); };
    if (std::ranges::any_of(split(names, ' '), is_it)) return unit;
  }
  return std::nullopt;
}

DateOrder date_order_of(std::string_view cell) {
  Scanner scanner{cell};
  const auto date = scan_date_fields(scanner);
  return date ? order_in(*date) : DateOrder::kNotAtIssue;
}

bool is_time_of_day(std::string_view cell) {
  Scanner scanner{cell};
  Civil civil;
  return scan_clock(scanner, civil);
}

Result<Time> parse_time_cell(std::string_view cell, std::optional<Duration> unit, DateOrder order) {
  const auto number = decimal_in(cell);
  auto time = unit ? std::nullopt : packed_time(cell);
  if (!time) time = number ? numbered_time(*number, unit) : dated_time(cell, order);
  if (!time) time = numbered_day_and_clock(cell);
  if (time) return *time;
  return fail("expected a time such as 2026-03-03T10:00:00Z, epoch seconds or a day number, found \"{:.40}\"",
              cell);
}

Result<Duration> parse_duration_cell(std::string_view cell, std::optional<Duration> unit) {
  const auto number = decimal_in(cell);
  if (cell.starts_with('-')) return fail("\"{:.40}\" is negative", cell);
  if (number && !unit)
    return fail("\"{0:.40}\" has no unit; write {0:.40}h, or head the column \"duration (h)\"", cell);
  if (number && is_within(*number, *unit, kTenYears)) return times_unit(*number, *unit);
  Duration total{};
  for (Scanner scanner{cell}; !scanner.rest.empty();
       scanner.take_while([](char c) { return c == ' ' || c == ','; })) {
    const auto part = scan_duration_part(scanner);
    if (!part || total + *part > kTenYears)
      return fail("expected a duration of up to ten years, such as 90m or 1.5h, found \"{:.40}\"", cell);
    total += *part;
  }
  return total;
}

}  // namespace backstay
