#include "formats/number_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/text.h"

namespace backstay {
namespace {

constexpr double kLastDay = 2'958'465;  // 9999-12-31

// The part for positive numbers, without literal text, colours and locales.
std::string placeholders(std::string_view code) {
  std::string result;
  for (std::size_t i = 0; i < code.size() && code[i] != ';'; ++i) {
    if (code[i] == '"' || code[i] == '[') {
      i = std::min(code.size(), code.find(code[i] == '"' ? '"' : ']', i + 1));
    } else if (code[i] == '\\' || code[i] == '_' || code[i] == '*') {
      ++i;
    } else {
      result += to_lower(code[i]);
    }
  }
  return result;
}

std::string format_date(double serial, std::string_view code, bool counts_from_1904) {
  using namespace std::chrono;
  const sys_days epoch = counts_from_1904 ? 1904y / 1 / 1 : 1899y / 12 / 30;
  const auto moment = epoch + seconds(std::llround(serial * 86400));
  const year_month_day date(floor<days>(moment));
  const hh_mm_ss time(moment - floor<days>(moment));
  const auto day = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                               static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  auto clock =
      fmt::format("{:02}:{:02}:{:02}", time.hours().count(), time.minutes().count(), time.seconds().count());
  if (serial < 1) return clock;
  return contains(code, "h") ? day + " " + clock : day;
}

std::string format_fixed(double number, std::string_view code) {
  const bool is_percent = contains(code, "%");
  const auto whole = code.substr(0, code.find('.'));
  const auto fraction = code.substr(whole.size());
  const auto required = std::ranges::count(fraction, '0');
  const auto decimals = required + std::ranges::count(fraction, '#');
  const auto width = std::ranges::count(whole, '0') + (decimals > 0 ? decimals + 1 : 0);
  auto text =
      fmt::format("{:0{}.{}f}", is_percent ? number * 100 : number, std::max<long>(width, 1), decimals);
  for (auto spare = decimals - required; spare > 0 && text.ends_with('0'); --spare) text.pop_back();
  if (text.ends_with('.')) text.pop_back();
  return is_percent ? text + "%" : text;
}

}  // namespace

std::string format_cell_number(std::string_view stored, std::string_view code, bool counts_from_1904) {
  const auto number = parse_double(stored);
  if (!number) return std::string(stored);
  const std::string marks = placeholders(code);
  const bool is_date = marks.find_first_of("ydhms") != std::string::npos && !contains(lower(code), "[h");
  if (is_date && *number >= 0 && *number <= kLastDay) return format_date(*number, marks, counts_from_1904);
  if (contains(marks, "0") && marks.find_first_of("e/") == std::string::npos)
    return format_fixed(*number, marks);
  // Excel keeps 15 digits, and stores 1.1 as 1.1000000000000001.
  return parse_u64(stored) ? std::string(stored) : fmt::format("{:.15g}", *number);
}

std::string_view built_in_number_format(unsigned id) {
  if (id == 1 || id == 3 || id == 37 || id == 38) return "0";
  if (id == 2 || id == 4 || id == 39 || id == 40) return "0.00";
  if (id == 9) return "0%";
  if (id == 10) return "0.00%";
  if (id >= 14 && id <= 17) return "yyyy-mm-dd";
  if (id >= 18 && id <= 22) return "yyyy-mm-dd hh:mm";
  return "General";
}

}  // namespace backstay
