#include "planning/quantities.h"

#include <algorithm>
#include <cmath>

#include "base/duration.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/time.h"

namespace backstay::planning {
namespace {

// Within these, no product or quotient of a plan overflows.
constexpr double kLeastAmount = 1e-6;
constexpr double kMostAmount = 1e15;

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
  const double total = parse_seconds_with_unit(rest).value_or(-1);
  if (total < 0)
    return fail("expected a duration with a unit, such as 90s, 5200h or 30d, found \"{}\"", text);
  if (total > kMostAmount || (total > 0 && total < kLeastAmount))
    return fail("\"{}\" is too {} to plan with", text, total > 1 ? "long" : "short");
  return total;
}

Result<double> parse_parameters(std::string_view text) {
  const auto given = trim(text);
  const auto unit =
      given.empty() ? std::string_view::npos : std::string_view("mbt").find(to_lower(given.back()));
  if (unit != std::string_view::npos) {
    const double count = parse_double(trim(given.substr(0, given.size() - 1))).value_or(0) *
                         std::pow(1e3, static_cast<double>(unit + 2));
    if (count >= 1 && count <= kMostAmount) return count;
  }
  return fail("expected a number of parameters such as 350M, 70B or 1.8T, found \"{}\"", text);
}

Result<double> parse_bytes_per_second(std::string_view text) {
  const auto rate = static_cast<double>(parse_byte_rate(text).value_or(0));
  if (rate >= 1 && rate <= kMostAmount) return rate;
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
