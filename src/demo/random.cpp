#include "demo/random.h"

#include <fmt/format.h>

namespace backstay::demo {

void Random::fill(std::string& out, std::string_view pattern) {
  for (auto mark = pattern.find('%'); mark != std::string_view::npos; mark = pattern.find('%')) {
    out += pattern.substr(0, mark);
    append_value(out, pattern.at(mark + 1));
    pattern.remove_prefix(mark + 2);
  }
  out += pattern;
}

std::string Random::fill(std::string_view pattern) {
  std::string out;
  fill(out, pattern);
  return out;
}

void Random::append_value(std::string& out, char code) {
  switch (code) {
    case 'd':
      return append_number(out, 0, 9);
    case 'n':
      return append_number(out, 1, 999);
    case 'p':
      return append_number(out, 1024, 65535);
    case 'j':
      return append_number(out, 400000, 999999);
    case 'i':
      out += "192.0.2.";  // reserved for documentation
      return append_number(out, 1, 254);
    case 'x':
      return append_hex(out, 8);
    case 'u':
      for (const int digits : {8, 4, 4, 4}) {
        append_hex(out, digits);
        out += '-';
      }
      return append_hex(out, 12);
    case 'w':
      return append_word(out);
    default:
      out += code;
  }
}

void Random::append_number(std::string& out, std::uint64_t low, std::uint64_t high) {
  const fmt::format_int number(low + below(high - low + 1));
  out.append(number.data(), number.size());
}

void Random::append_hex(std::string& out, int digits) {
  for (auto bits = next(); digits > 0; --digits, bits >>= 4) out += "0123456789abcdef"[bits & 15];
}

void Random::append_word(std::string& out) {
  const auto letters = 5 + below(4);
  auto bits = next();
  for (std::size_t i = 0; i < letters; ++i, bits /= 26) out += static_cast<char>('a' + bits % 26);
}

}  // namespace backstay::demo
