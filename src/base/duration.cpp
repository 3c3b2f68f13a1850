#include "base/duration.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/words.h"

namespace backstay {
namespace {

struct TimeUnit {
  std::string_view names;
  double seconds;
};

constexpr double kSecondsADay = 86400;
constexpr auto kTimeUnits = std::to_array<TimeUnit>({{"ms", 0.001},
                                                     {"s sec secs second seconds", 1},
                                                     {"m min mins minute minutes", 60},
                                                     {"h hr hrs hour hours", 3600},
                                                     {"d day days", kSecondsADay},
                                                     {"w week weeks", 7 * kSecondsADay},
                                                     {"y year years", 365 * kSecondsADay}});

std::string_view take_while(std::string_view& text, bool (*accepts)(char)) {
  const auto taken = text.substr(0, std::ranges::find_if_not(text, accepts) - text.begin());
  text = trim_left(text.substr(taken.size()));
  return taken;
}

// Takes a number and its unit from the front.
std::optional<double> take_seconds(std::string_view& text) {
  const auto number = parse_double(take_while(text, [](char c) { return is_digit(c) || c == '.'; }));
  const auto name = take_while(text, is_letter);
  for (const TimeUnit& unit : kTimeUnits) {
    if (number && std::ranges::count(split_words(unit.names), name) > 0) return *number * unit.seconds;
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> parse_seconds_with_unit(std::string_view text) {
  double total = 0;
  do {
    const auto term = take_seconds(text);
    if (!term) return std::nullopt;
    total += *term;
  } while (!text.empty());
  return total;
}

std::optional<Duration> parse_duration(std::string_view text) {
  const bool is_bare = std::ranges::none_of(text, is_letter);
  const auto seconds = parse_seconds_with_unit(std::string(text) + (is_bare ? "s" : ""));
  if (!seconds || std::chrono::duration<double>(*seconds) > std::chrono::years(10)) return std::nullopt;
  return std::chrono::round<Duration>(std::chrono::duration<double>(*seconds));
}

}  // namespace backstay
