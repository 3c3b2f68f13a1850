#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

// Whether 1,234 is about one or about a thousand, which only the other numbers of its column can tell.
namespace backstay {

// Without the spaces and apostrophes that group thousands.
std::string without_grouping_spaces(std::string_view cell);

// The mark that most numbers prove: ',' for 2,5 and 1.234,5 and 1.234.567. Neither 12 nor 1,234 proves one.
std::optional<char> proven_decimal_mark(std::span<const std::string> numbers);

// With a decimal point and no grouping; nothing if a group is not of three. A number that proves its own
// mark keeps it, even among others.
std::optional<std::string> plain_number(std::string number, char usual_mark);

}  // namespace backstay
