#include "base/sizes.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"

namespace backstay {
namespace {

constexpr double kLargestSize = 0x1p60;

std::optional<double> bytes_in_unit(std::string_view unit) {
  if (unit == "b") return 1;
  const auto prefix = unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit.front());
  if (prefix == std::string_view::npos) return std::nullopt;
  const auto rest = unit.substr(1);
  if (!rest.empty() && rest != "b" && rest != "i" && rest != "ib") return std::nullopt;
  return std::pow(rest == "b" ? 1000.0 : 1024.0, static_cast<double>(prefix + 1));
}

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  text = trim(text);
  const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
  const auto number = parse_double(digits);
  const auto unit = bytes_in_unit(lower(trim(text.substr(digits.size()))));
  if (!number || !unit || *number * *unit > kLargestSize) return std::nullopt;
  return static_cast<std::uint64_t>(std::llround(*number * *unit));
}

std::optional<std::uint64_t> parse_size_or_bytes(std::string_view text) {
  const auto bytes = parse_u64(trim(text));
  return bytes ? bytes : parse_size(text);
}

std::optional<std::uint64_t> parse_byte_rate(std::string_view text) {
  text = trim(text);
  const bool is_bits =
      text.ends_with("b/s") || (text.size() > 1 && text.back() == 'b' && is_upper(text[text.size() - 2]));
  if (is_bits) return std::nullopt;
  return parse_size(text.substr(0, text.size() - (text.ends_with("/s") ? 2 : 0)));
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double number = static_cast<double>(bytes) / 1024;
  std::string_view units = "KMGTPE";
  for (; number >= 1023.95; units.remove_prefix(1)) number /= 1024;
  return fmt::format("{:.1f} {}iB", number, units.front());
}

}  // namespace backstay
