#include "formats/decimal_mark.h"

#include <algorithm>

#include "base/text.h"

namespace backstay {
namespace {

char mark_proven_by(std::string_view number) {
  const auto last = number.find_last_of(".,");
  if (last == std::string_view::npos) return 0;
  const char mark = number[last];
  if (number.find(mark) != last) return mark == ',' ? '.' : ',';
  const auto decimals = std::min(number.size(), number.find_first_not_of("0123456789", last + 1)) - last - 1;
  return decimals == 3 && last >= 1 && last <= 3 && number.front() != '0' ? '\0' : mark;
}

}  // namespace

std::string without_grouping_spaces(std::string_view cell) {
  std::string text(cell);
  for (const std::string_view mark : {" ", "'", "\u00A0", "\u202F", "\u2019"})
    text = replace_all(text, mark, "");
  return text;
}

std::optional<char> proven_decimal_mark(std::span<const std::string> numbers) {
  const auto commas = std::ranges::count(numbers, ',', mark_proven_by);
  const auto points = std::ranges::count(numbers, '.', mark_proven_by);
  if (commas + points == 0) return std::nullopt;
  return commas > points ? ',' : '.';
}

std::optional<std::string> plain_number(std::string number, char usual_mark) {
  const char mark = mark_proven_by(number) != 0 ? mark_proven_by(number) : usual_mark;
  const char grouping = mark == ',' ? '.' : ',';
  const auto groups = split(std::string_view(number).substr(0, number.find(mark)), grouping);
  if (std::any_of(groups.begin() + 1, groups.end(), [](auto group) { return group.size() != 3; }))
    return std::nullopt;
  std::erase(number, grouping);
  std::ranges::replace(number, ',', '.');
  return number;
}

}  // namespace backstay
