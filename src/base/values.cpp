#include "base/values.h"

#include <algorithm>
#include <charconv>

namespace backstay {

Values& Values::add(std::string_view name, std::string_view text) {
  if (!text.empty()) items.push_back({std::string(name), std::string(text)});
  return *this;
}

std::string_view Values::text(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? std::string_view() : found->text;
}

std::optional<std::int64_t> Values::number(std::string_view name) const {
  const std::string_view digits = text(name);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return value;
}

}  // namespace backstay
