#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace backstay {

// What lies between runs of white space.
std::vector<std::string_view> split_words(std::string_view text);
// In lower case: "nodeName" and "Node name" both give "node" and "name".
std::vector<std::string> heading_words(std::string_view heading);

inline bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

template <typename Starts = std::initializer_list<std::string_view>>
bool starts_with_any(std::string_view text, const Starts& starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

// What follows the last slash, or all of it.
constexpr std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace backstay
