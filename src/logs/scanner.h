#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/text.h"

namespace backstay {

// A cursor over one line. A call that returns false or nothing has not moved it; copy it to try something
// longer.
struct Scanner {
  std::string_view rest;

  // 0 past the end.
  char peek(std::size_t ahead = 0) const { return ahead < rest.size() ? rest[ahead] : '\0'; }

  bool skip(char c) {
    if (rest.empty() || rest.front() != c) return false;
    rest.remove_prefix(1);
    return true;
  }

  bool skip(std::string_view text) {
    if (!rest.starts_with(text)) return false;
    rest.remove_prefix(text.size());
    return true;
  }

  // Whether there were any.
  bool skip_spaces() {
    return !take_while([](char c) { return c == ' ' || c == '\t'; }).empty();
  }

  std::string_view take(std::size_t size) {
    const auto taken = rest.substr(0, size);
    rest.remove_prefix(taken.size());
    return taken;
  }

  template <typename Predicate>
  std::string_view take_while(Predicate accepts) {
    std::size_t size = 0;
    while (size < rest.size() && accepts(rest[size])) ++size;
    return take(size);
  }

  // Up to the next space, which is left.
  std::string_view word() { return take(find_near(rest, ' ')); }

  // Between `least` and `most` digits, with no further digit after them.
  template <typename Integer>
  bool number(Integer& value, std::size_t least, std::size_t most) {
    Integer sum = 0;
    std::size_t size = 0;
    for (; size < most && is_digit(peek(size)); ++size) sum = sum * 10 + (rest[size] - '0');
    if (size < least || is_digit(peek(size))) return false;
    rest.remove_prefix(size);
    value = sum;
    return true;
  }

  // The digits after a decimal point, in millionths.
  int fraction() {
    const auto digits = take_while(is_digit);
    int value = 0;
    for (std::size_t i = 0; i < 6; ++i) value = value * 10 + (i < digits.size() ? digits[i] - '0' : 0);
    return value;
  }
};

}  // namespace backstay
