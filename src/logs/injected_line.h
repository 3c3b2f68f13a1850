#pragma once

#include <algorithm>
#include <string_view>

#include "base/text.h"

namespace backstay {

// A message without the " [injected by backstay chaos ID]" at its end; all of it if it has none.
constexpr std::string_view without_injection_mark(std::string_view message) {
  constexpr std::string_view kMark = " [injected by backstay chaos ";
  const std::string_view text = trim_right(message);
  const auto at = text.ends_with(']') ? text.rfind(kMark) : std::string_view::npos;
  if (at == std::string_view::npos) return message;
  const std::string_view id = text.substr(at + kMark.size(), text.size() - at - kMark.size() - 1);
  return !id.empty() && std::ranges::all_of(id, is_alnum) ? text.substr(0, at) : message;
}

constexpr bool has_injection_mark(std::string_view message) {
  return without_injection_mark(message).size() < message.size();
}

}  // namespace backstay
