#include "logs/stamps.h"

#include <array>
#include <utility>

namespace backstay {
namespace {

using namespace std::chrono_literals;

// Keeps a log whose dates are in no order from running off the calendar.
constexpr int kMaxYears = 1000;

// How journalctl and dmesg start each month's name in English, German, French, Spanish, Italian, Portuguese,
// Dutch, Swedish, Polish and Russian.
constexpr std::pair<std::string_view, int> kMonths[] = {
    {"jan", 1},  {"feb", 2},  {"mar", 3},  {"apr", 4},  {"may", 5},  {"jun", 6},  {"jul", 7},  {"aug", 8},
    {"sep", 9},  {"oct", 10}, {"nov", 11}, {"dec", 12}, {"jän", 1},  {"ene", 1},  {"gen", 1},  {"sty", 1},
    {"fév", 2},  {"fev", 2},  {"lut", 2},  {"mär", 3},  {"mrz", 3},  {"mrt", 3},  {"avr", 4},  {"abr", 4},
    {"kwi", 4},  {"mai", 5},  {"mag", 5},  {"mei", 5},  {"maj", 5},  {"juin", 6}, {"giu", 6},  {"cze", 6},
    {"juil", 7}, {"lug", 7},  {"lip", 7},  {"aoû", 8},  {"ago", 8},  {"sie", 8},  {"set", 9},  {"wrz", 9},
    {"okt", 10}, {"ott", 10}, {"out", 10}, {"paź", 10}, {"lis", 11}, {"dez", 12}, {"déc", 12}, {"dic", 12},
    {"gru", 12}, {"янв", 1},  {"фев", 2},  {"мар", 3},  {"апр", 4},  {"мая", 5},  {"май", 5},  {"июн", 6},
    {"июл", 7},  {"авг", 8},  {"сен", 9},  {"окт", 10}, {"ноя", 11}, {"дек", 12}};

// In minutes. CST and IST each name several zones, so a stamp with one of them counts as having none.
constexpr std::pair<std::string_view, int> kZones[] = {
    {"Z", 0},      {"UTC", 0},    {"GMT", 0},    {"WET", 0},    {"WEST", 60},  {"BST", 60},   {"CET", 60},
    {"CEST", 120}, {"EET", 120},  {"EEST", 180}, {"MSK", 180},  {"HKT", 480},  {"SGT", 480},  {"AWST", 480},
    {"JST", 540},  {"KST", 540},  {"AEST", 600}, {"AEDT", 660}, {"NZST", 720}, {"NZDT", 780}, {"EST", -300},
    {"EDT", -240}, {"CDT", -300}, {"MST", -420}, {"MDT", -360}, {"PST", -480}, {"PDT", -420}, {"HST", -600}};

bool scan_month(Scanner& scanner, Civil& civil) {
  Scanner trial = scanner;
  trial.skip(' ');
  if (trial.number(civil.month, 1, 2)) {
    if (!trial.skip("月") && !trial.skip("월")) return false;
  } else {
    civil.month = month_number(trial.word());
  }
  if (civil.month == 0 || !trial.skip_spaces() || !trial.number(civil.day, 1, 2) || !trial.skip(' '))
    return false;
  scanner = trial;
  return true;
}

// In any language.
bool is_weekday(std::string_view word) {
  const auto fits = [](char c) { return is_letter(c) || c == '.' || static_cast<unsigned char>(c) >= 0x80; };
  return word.size() >= 2 && word.size() <= 6 && std::ranges::all_of(word, fits);
}

// The word after a time can as well be a host, so only a plausible year is taken.
bool scan_year(Scanner& scanner, Civil& civil) {
  Scanner trial = scanner;
  int year = 0;
  if (!trial.number(year, 4, 4) || year < 1970 || year > 2100) return false;
  if (trial.peek() != ' ' && trial.peek() != ']' && trial.peek() != ':' && !trial.rest.empty()) return false;
  civil.year = year;
  scanner = trial;
  return true;
}

}  // namespace

int month_number(std::string_view name) {
  if (name.size() > 8) return 0;
  for (const auto& [start, number] : kMonths) {
    if (equal_ignoring_case(name.substr(0, start.size()), start)) return number;
  }
  return 0;
}

bool scan_time_of_day(Scanner& scanner, Civil& civil) {
  Scanner s = scanner;
  if (!(s.number(civil.hour, 1, 2) && s.skip(':') && s.number(civil.minute, 2, 2) && s.skip(':') &&
        s.number(civil.second, 2, 2))) {
    return false;
  }
  if (is_digit(s.peek(1)) && (s.skip('.') || s.skip(','))) civil.microsecond = s.fraction();
  if (s.peek(2) == 'M' && !is_alnum(s.peek(3)) && s.peek(3) != ':') {
    if (s.skip(" AM")) civil.hour %= 12;
    if (s.skip(" PM")) civil.hour = civil.hour % 12 + 12;
  }
  scanner = s;
  return true;
}

std::optional<Duration> scan_zone(Scanner& scanner) {
  Scanner s = scanner;
  if (s.skip('+') || s.skip('-')) {
    int hours = 0;
    int minutes = 0;
    if (s.number(hours, 2, 2)) {
      if (s.skip(':') && !s.number(minutes, 2, 2)) return std::nullopt;
    } else if (s.number(hours, 4, 4)) {
      minutes = hours % 100;
      hours /= 100;
    } else {
      return std::nullopt;
    }
    const int sign = std::exchange(scanner, s).peek() == '-' ? -1 : 1;
    return std::chrono::minutes(sign * (hours * 60 + minutes));
  }
  const auto name = s.take_while(is_alnum);
  for (const auto& [known, minutes] : kZones) {
    if (name != known) continue;
    scanner = s;
    return std::chrono::minutes(minutes);
  }
  return std::nullopt;
}

std::optional<Stamp> scan_iso_stamp(Scanner& scanner) {
  Scanner s = scanner;
  Civil civil;
  if (!(s.number(civil.year, 4, 4) && s.skip('-') && s.number(civil.month, 2, 2) && s.skip('-') &&
        s.number(civil.day, 2, 2) && (s.skip('T') || s.skip(' ')) && scan_time_of_day(s, civil))) {
    return std::nullopt;
  }
  const auto time = to_time(civil);
  if (!time) return std::nullopt;
  const auto zone = s.peek() == ' ' ? std::nullopt : scan_zone(s);
  scanner = s;
  return zone ? Stamp{*time - *zone, Clock::kExact} : Stamp{*time, Clock::kNoZone};
}

std::optional<Stamp> scan_named_month_stamp(Scanner& scanner) {
  Scanner s = scanner;
  Civil civil{.year = kPlaceholderYear};
  if (!scan_month(s, civil)) {
    const auto weekday = s.word();
    if (!is_weekday(weekday) || !s.skip(' ') || !scan_month(s, civil)) {
      return std::nullopt;
    }
  }
  bool has_year = scan_year(s, civil) && s.skip(' ');
  if (!scan_time_of_day(s, civil)) return std::nullopt;
  std::optional<Duration> zone;
  if (Scanner after = s; !has_year && after.skip(' ')) {
    if (is_upper(after.peek())) zone = scan_zone(after);
    after.skip(' ');
    has_year = scan_year(after, civil);
    if (has_year) s = after;
  }
  const auto time = to_time(civil);
  if (!time) return std::nullopt;
  scanner = s;
  if (!has_year) return Stamp{*time, Clock::kNoYear};
  return zone ? Stamp{*time - *zone, Clock::kExact} : Stamp{*time, Clock::kNoZone};
}

std::optional<Duration> scan_seconds(Scanner& scanner) {
  Scanner s = scanner;
  std::int64_t seconds = 0;
  if (!s.number(seconds, 1, 10) || !s.skip('.') || !is_digit(s.peek())) return std::nullopt;
  const Duration fraction(s.fraction());
  scanner = s;
  return std::chrono::seconds(seconds) + fraction;
}

bool is_after_file(Time time, Time modified) { return time > modified + 48h; }

int years_past_file(Time last, Time modified) {
  int years = 0;
  while (is_after_file(add_years(last, years), modified)) --years;
  return years;
}

Time with_year(Time stamp, std::optional<Time> previous, Time modified) {
  const int years = to_civil(previous.value_or(modified)).year - kPlaceholderYear;
  if (previous) {
    int step = -1;
    while (step < 1 && add_years(stamp, years + step) < *previous - std::chrono::days(31)) ++step;
    const Time later = add_years(stamp, std::min(years + step, kMaxYears));
    const Time earlier = add_years(stamp, years + step - 1);
    // Rotated files that were joined newest first step back.
    return is_after_file(later, modified) && *previous - earlier < later - *previous ? earlier : later;
  }
  for (int step = 1;; --step) {
    const Time time = add_years(stamp, years + step);
    // The day differs for 29 February in a year that has none.
    if (!is_after_file(time, modified) && to_civil(time).day == to_civil(stamp).day) return time;
  }
}

Stamp as_bmc_stamp(Stamp stamp) {
  constexpr auto kFirstDate = Time(0x20000000s);  // IPMI's own limit: January 1987
  if (stamp.clock != Clock::kNone && stamp.time < kFirstDate) stamp.clock = Clock::kUptime;
  return stamp;
}

}  // namespace backstay
