#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/shape.h"
#include "logs/scanner.h"

namespace backstay {

inline constexpr std::string_view kMaskText(&kMask, 1);

// A piece of a shape, as template mining sees it.
struct Token {
  std::string_view text;
  std::string_view after;  // the separators up to the next token

  bool is_mask() const { return text == kMaskText; }
};
using Tokens = std::vector<Token>;

inline Token next_token(Scanner& s) {
  const auto text = s.take_while([](char c) { return !is_token_separator(c); });
  return {text, s.take_while(is_token_separator)};
}

// Also masks the values that are known by their look, though they hold no digit: paths, dates, hex.
Tokens tokenize(std::string_view shape);
// A list of values is one value, however long.
void collapse_lists(Tokens& tokens);
std::string to_text(const Tokens& tokens);

// Whether a text has a word such as "error", "failed" or "timeout".
bool sounds_alarming(std::string_view text);
// "Link up" and "Link down" must never become one template, however alike the rest is.
bool carries_meaning(std::string_view token);

}  // namespace backstay
