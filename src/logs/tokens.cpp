#include "logs/tokens.h"

#include <algorithm>
#include <array>
#include <utility>

#include "logs/stamps.h"

namespace backstay {
namespace {

constexpr std::string_view kAlarmStems[] = {"abort",    "corrupt", "critical", "denied", "error",   "fail",
                                            "fatal",    "fault",   "halt",     "hang",   "invalid", "lost",
                                            "mismatch", "panic",   "refus",    "stall",  "stuck",   "timed",
                                            "timeout",  "unable",  "unrecover"};
constexpr std::string_view kStateWords[] = {
    "added",    "closed",   "connected", "disabled", "disconnected", "down",    "enabled", "false",
    "finished", "no",       "not",       "off",      "ok",           "on",      "opened",  "removed",
    "started",  "starting", "stopped",   "stopping", "succeeded",    "success", "true",    "up"};

// `known` is in lower case.
bool starts_with_word(std::string_view word, std::string_view known) {
  return word.size() >= known.size() && to_lower(word[0]) == known[0] &&
         equal_ignoring_case(word.substr(0, known.size()), known);
}

// Rules out nearly every word by its first two letters: for each first letter, a bit for each second.
constexpr auto kPairs = [] {
  std::array<std::uint32_t, 32> pairs{};
  for (const auto word : kAlarmStems) pairs[word[0] & 31] |= 1U << (word[1] & 31);
  for (const auto word : kStateWords) pairs[word[0] & 31] |= 1U << (word[1] & 31);
  return pairs;
}();

bool may_be_listed(std::string_view word) {
  return word.size() >= 2 && ((kPairs[word[0] & 31] >> (word[1] & 31)) & 1) != 0;
}

bool looks_variable(std::string_view token) {
  if (token.size() > 1 &&
      (token.starts_with('/') || token.starts_with("./") || std::ranges::count(token, '/') > 1))
    return true;
  std::size_t run = 0;
  return std::ranges::any_of(token, [&](char c) { return (run = is_hex(c) ? run + 1 : 0) >= 7; });
}

bool is_weekday(std::string_view token) {
  return token.size() == 3 && contains("Mon Tue Wed Thu Fri Sat Sun", token);
}

// "rhost= user" and "from * () at" have a value that happens to be empty; it takes a place like any other.
void add_token(Tokens& tokens, Token token, bool is_last) {
  auto empty_at =
      token.after.starts_with("= ") || (is_last && token.after == "=") ? 0 : token.after.find(" ()");
  if (empty_at != std::string_view::npos && !token.text.empty()) {
    empty_at += token.after[empty_at] == '=' ? 1 : 2;
    tokens.push_back({token.text, token.after.substr(0, empty_at)});
    token = {"", token.after.substr(empty_at)};
  }
  if (trim(token.after).empty()) token.after = " ";
  tokens.push_back(token);
}

}  // namespace

Tokens tokenize(std::string_view shape) {
  Tokens tokens;
  for (Scanner s{trim(shape)}; !s.rest.empty();) {
    Token token = next_token(s);
    if (s.peek() == kMask && token.text.size() == 3 && is_upper(token.text[0]) &&
        month_number(token.text) != 0) {
      token.text = kMaskText;
      if (!tokens.empty() && is_weekday(tokens.back().text)) tokens.back().text = kMaskText;
    }
    if (looks_variable(token.text)) token.text = kMaskText;
    add_token(tokens, token, s.rest.empty());
  }
  return tokens;
}

void collapse_lists(Tokens& tokens) {
  std::size_t kept = 0;
  for (const Token token : tokens) {
    if (token.is_mask() && kept > 0 && tokens[kept - 1].is_mask() && tokens[kept - 1].after == " ") --kept;
    tokens[kept++] = token;
  }
  tokens.resize(kept);
}

std::string to_text(const Tokens& tokens) {
  std::string text;
  for (const Token& token : tokens) {
    text += token.text;
    for (const char c : token.after) {
      if (!is_space(c) || !text.ends_with(' ')) text += is_space(c) ? ' ' : c;
    }
  }
  return std::string(trim_right(text));
}

bool sounds_alarming(std::string_view text) {
  bool in_word = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool letter = is_letter(text[i]);
    if (std::exchange(in_word, letter) || !letter) continue;
    const auto word = text.substr(i);
    if (may_be_listed(word) &&
        std::ranges::any_of(kAlarmStems, [&](auto stem) { return starts_with_word(word, stem); }))
      return true;
  }
  return false;
}

bool carries_meaning(std::string_view token) {
  auto word = token;
  while (!word.empty() && !is_letter(word.back())) word.remove_suffix(1);
  const auto is_it = [&](auto known) { return word.size() == known.size() && starts_with_word(word, known); };
  return sounds_alarming(word) || (may_be_listed(word) && std::ranges::any_of(kStateWords, is_it));
}

}  // namespace backstay
