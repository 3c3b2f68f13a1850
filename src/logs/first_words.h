#pragma once

#include <cstddef>
#include <string_view>

namespace backstay {

// The start of a line, to quote. It is cut between words, because redaction would not recognise half a name.
constexpr std::string_view first_words(std::string_view line) {
  constexpr std::size_t kMostBytes = 200;
  return line.size() <= kMostBytes ? line : line.substr(0, line.rfind(' ', kMostBytes - 1) + 1);
}

}  // namespace backstay
