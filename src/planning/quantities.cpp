#include "planning/quantities.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "base/text.h"
#include "base/time.h"

namespace backstay::planning {
namespace {

struct Unit {
  std::string_view names;  // with spaces between
  double size;
};

constexpr auto kTimeUnits = std::to_array<Unit>({{"ms", 0.001},
                                                 {"s sec secs second seconds", 1},
                                                 {"m min mins minute minutes", 60},
                                                 {"h hr hrs hour hours", kHourS},
                                                 {"d day days", kDayS},
                                                 {"w week weeks", 7 * kDayS},
                                                 {"y year years", kYearS}});
constexpr auto kCountUnits = std::to_array<Unit>({{"M m", 1e6}, {"B b", 1e9}, {"T t", 1e12}});
// Case counts, since Gb/s is an eighth of GB/s.
constexpr auto kRateUnits = std::to_array<Unit>(
    {{"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}, {"MiB/s", 0x1p20}, {"GiB/s", 0x1p30}, {"TiB/s", 0x1p40}});

// Within these, no product or quotient of a plan overflows.
constexpr double kLeastAmount = 1e-6;
constexpr double kMostAmount = 1e15;

bool is_of_number(char c) { return is_digit(c) || c == '.'; }

std::string_view take_while(std::string_view& text, bool (*accepts)(char)) {
  const auto taken = text.substr(0, std::ranges::find_if_not(text, accepts) - text.begin());
  text = trim_left(text.substr(taken.size()));
  return taken;
}

// Takes a number and its unit from the front.
std::optional<double> take_term(std::string_view& text, std::span<const Unit> units) {
  const auto number = parse_double(take_while(text, is_of_number));
  const auto name = take_while(text, [](char c) { return is_letter(c) || c == '/'; });
  for (const Unit& unit : units) {
    if (number && std::ranges::count(split(unit.names, ' '), name) > 0) return *number * unit.size;
  }
  return std::nullopt;
}

std::optional<double> positive_term(std::string_view text, std::span<const Unit> units) {
  text = trim(text);
  const auto value = take_term(text, units);
  return text.empty() && value >= 1.0 && value <= kMostAmount ? value : std::nullopt;
}

std::string whole_text(double number) {
  return number < 1e18 ? with_commas(std::llround(number)) : fmt::format("{:.3g}", number);
}

}  // namespace

Result<double> parse_seconds(std::string_view text) {
  std::string_view rest = trim(text);
  if (parse_double(rest) == 0.0) return 0;
  if (rest.starts_with('-')) return fail("\"{}\" is negative, which a duration cannot be", text);
  if (parse_double(rest))
    return fail("\"{0}\" has no unit, so it could be seconds or hours; write {0}s, {0}m, {0}h or {0}d", rest);
  double total = 0;
  do {
    const auto term = take_term(rest, kTimeUnits);
    if (!term) return fail("expected a duration with a unit, such as 90s, 5200h or 30d, found \"{}\"", text);
    total += *term;
  } while (!rest.empty());
  if (total > kMostAmount || (total > 0 && total < kLeastAmount))
    return fail("\"{}\" is too {} to plan with", text, total > 1 ? "long" : "short");
  return total;
}

Result<double> parse_parameters(std::string_view text) {
  if (const auto count = positive_term(text, kCountUnits)) return *count;
  return fail("expected a number of parameters such as 350M, 70B or 1.8T, found \"{}\"", text);
}

Result<double> parse_bytes_per_second(std::string_view text) {
  if (const auto rate = positive_term(text, kRateUnits)) return *rate;
  return fail("expected a rate such as 500MB/s or 4GB/s, found \"{}\"", text);
}

Result<double> parse_share(std::string_view text) {
  const bool percent = text.ends_with('%');
  const auto number = parse_double(trim(text.substr(0, text.size() - (percent ? 1 : 0))));
  const double whole = percent ? 100 : 1;
  if (number >= 0.0 && number <= whole) return *number / whole;
  return fail("expected a share from 0% to 100%, found \"{}\"", text);
}

Result<double> parse_amount(std::string_view text) {
  const auto number = parse_double(trim(text.substr(text.starts_with('$') ? 1 : 0)));
  if (number >= 0.0 && number <= kMostAmount) return *number;
  return fail("expected a number such as 2 or 1.89, found \"{}\"", text);
}

std::string time_text(double seconds) {
  if (seconds < 10) return number_text(seconds) + "s";
  if (seconds >= 2 * kYearS) return number_text(seconds / kYearS) + " years";
  return format_duration(std::chrono::round<Duration>(std::chrono::duration<double>(seconds)));
}

std::string number_text(double number) {
  return number >= 100 ? whole_text(number) : fmt::format("{:.3g}", number);
}

std::string money_text(double dollars) {
  const double size = std::abs(dollars);
  if (size < 0.005) return "$0";
  return (dollars < 0 ? "-$" : "$") + (size < 10 ? fmt::format("{:.2f}", size) : whole_text(size));
}

std::string percent_text(double share) {
  return share >= 1 ? "100%" : fmt::format("{:.2f}%", std::min(100 * share, 99.99));
}

}  // namespace backstay::planning
