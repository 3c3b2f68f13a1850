#include "logs/templates.h"

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "base/shape.h"
#include "logs/scanner.h"
#include "logs/stamps.h"

namespace backstay {
namespace {

constexpr std::string_view kMaskText(&kMask, 1);
constexpr std::array<std::string_view, 21> kAlarmStems{
    "error", "fail",    "fatal",    "fault",     "panic", "timeout",  "timed",
    "abort", "corrupt", "critical", "denied",    "lost",  "unable",   "hang",
    "stall", "invalid", "refus",    "unrecover", "halt",  "mismatch", "stuck"};
constexpr std::array<std::string_view, 24> kStateWords{
    "up",       "down",    "on",        "off",          "ok",        "not",      "no",       "enabled",
    "disabled", "opened",  "closed",    "started",      "stopped",   "starting", "stopping", "finished",
    "added",    "removed", "connected", "disconnected", "succeeded", "success",  "true",     "false"};

struct Token {
  std::string_view text;
  std::string_view after;  // the separators up to the next token

  bool operator==(const Token&) const = default;
  bool is_mask() const { return text == kMaskText; }
};
using Tokens = std::vector<Token>;

Token next_token(Scanner& s) {
  const auto text = s.take_while([](char c) { return !is_token_separator(c); });
  return {text, s.take_while(is_token_separator)};
}

// Values that are known by their look, though they hold no digit.
bool looks_variable(std::string_view token) {
  if (token.size() > 1 &&
      (token.starts_with('/') || token.starts_with("./") || std::ranges::count(token, '/') > 1)) {
    return true;
  }
  std::size_t run = 0;
  return std::ranges::any_of(token, [&](char c) { return (run = is_hex(c) ? run + 1 : 0) >= 7; });
}

bool is_weekday(std::string_view token) {
  return token.size() == 3 && contains("Mon Tue Wed Thu Fri Sat Sun", token);
}

// "rhost= user" and "from * () at" have a value that happens to be empty; it takes a place like any other.
void add_token(Tokens& tokens, Token token) {
  auto empty_at = token.after.starts_with("= ") || token.after == "=" ? 0 : token.after.find(" ()");
  if (empty_at != std::string_view::npos && !token.text.empty()) {
    empty_at += token.after[empty_at] == '=' ? 1 : 2;
    tokens.push_back({token.text, token.after.substr(0, empty_at)});
    token = {"", token.after.substr(empty_at)};
  }
  if (trim(token.after).empty()) token.after = " ";
  tokens.push_back(token);
}

// A list of values is one value, however long.
void collapse_lists(Tokens& tokens) {
  std::size_t kept = 0;
  for (const Token token : tokens) {
    if (token.is_mask() && kept > 0 && tokens[kept - 1].is_mask() && tokens[kept - 1].after == " ") --kept;
    tokens[kept++] = token;
  }
  tokens.resize(kept);
}

Tokens tokenize(std::string_view shape) {
  Tokens tokens;
  for (Scanner s{trim(shape)}; !s.rest.empty();) {
    Token token = next_token(s);
    const bool is_month = token.text.size() == 3 && is_upper(token.text[0]) && month_number(token.text) != 0;
    if (looks_variable(token.text) || (is_month && s.peek() == kMask)) token.text = kMaskText;
    if (is_month && token.is_mask() && !tokens.empty() && is_weekday(tokens.back().text))
      tokens.back().text = kMaskText;
    add_token(tokens, token);
  }
  return tokens;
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

// "Link up" and "Link down" must never become one template, however alike the rest is.
bool carries_meaning(std::string_view token) {
  const std::string word = lower(token.substr(0, token.find_last_not_of(".:;!") + 1));
  return sounds_alarming(word) || std::ranges::find(kStateWords, word) != kStateWords.end();
}

std::size_t count_words(const Tokens& tokens) {
  return std::ranges::count_if(tokens,
                               [](const Token& token) { return std::ranges::any_of(token.text, is_letter); });
}

std::uint64_t hash_at(std::string_view text, std::size_t position) {
  const std::uint64_t mixed = (hash_text(text) + position) * 0x9E3779B97F4A7C15;
  return (mixed ^ (mixed >> 32)) * 0xD6E8FEB86659FD93;
}

// A sum over the tokens, so that one of them can be swapped in constant time.
std::uint64_t hash_of(const Tokens& tokens) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    sum += hash_at(tokens[i].text, 2 * i) + hash_at(trim(tokens[i].after), 2 * i + 1);
  }
  return sum;
}

// Whether so many different tokens in one place, among so many constant words, show that the place is a
// variable.
bool is_variable(std::size_t values, bool one_is_mask, std::size_t constant_words, std::size_t position) {
  if (position == 0) return values >= 8 && constant_words >= 2;
  if (constant_words >= 3) return values >= 3 || (values == 2 && one_is_mask);
  return constant_words >= 1 && values >= (constant_words == 2 ? 4 : 6);
}

class Miner {
 public:
  explicit Miner(std::span<const std::string_view> shapes)
      : merged_into_(shapes.size()), live_(shapes.size()) {
    rows_.reserve(shapes.size());
    for (const auto shape : shapes) rows_.push_back(tokenize(shape));
    std::iota(live_.begin(), live_.end(), 0);
    merged_into_ = live_;
    merge_equal_rows();
  }

  Templates run() {
    mask_unique_words();
    mask_subscripted_values();
    while (mask_varying_places()) merge_equal_rows();
    Templates templates;
    std::vector<std::string> text_of(rows_.size());
    for (const auto row : live_) templates.texts.push_back(text_of[row] = to_text(rows_[row]));
    std::ranges::sort(templates.texts);
    templates.texts.erase(std::ranges::unique(templates.texts).begin(), templates.texts.end());
    for (std::uint32_t row : merged_into_) {
      while (merged_into_[row] != row) row = merged_into_[row];
      templates.of_shape.push_back(std::ranges::lower_bound(templates.texts, text_of[row]) -
                                   templates.texts.begin());
    }
    return templates;
  }

 private:
  // A row with one place left out. Rows that agree on `rest` differ only there.
  struct Gap {
    std::uint64_t rest = 0;
    std::uint32_t position = 0;
    std::uint32_t row = 0;

    auto operator<=>(const Gap&) const = default;
  };

  void merge_equal_rows() {
    tsl::robin_map<std::uint64_t, std::uint32_t> first_with;
    std::erase_if(live_, [&](std::uint32_t row) {
      collapse_lists(rows_[row]);
      merged_into_[row] = first_with.try_emplace(hash_of(rows_[row]), row).first->second;
      return merged_into_[row] != row;
    });
  }

  // Several random words in one line leave no two lines that differ in one place only. But each such word is
  // in no other shape, and many shapes become one when those words are masked.
  void mask_unique_words() {
    constexpr std::size_t kLeastRows = 8;
    tsl::robin_map<std::string_view, std::uint32_t> uses;
    for (const auto row : live_) {
      for (const Token& token : rows_[row]) ++uses[token.text];
    }
    const auto masked = [&](Tokens tokens) {
      for (Token& token : tokens) {
        if (uses[token.text] == 1 && !carries_meaning(token.text)) token.text = kMaskText;
      }
      return tokens;
    };
    tsl::robin_map<std::uint64_t, std::size_t> alike;
    for (const auto row : live_) ++alike[hash_of(masked(rows_[row]))];
    for (const auto row : live_) {
      Tokens tokens = masked(rows_[row]);
      const auto words = count_words(tokens);
      if (alike[hash_of(tokens)] >= kLeastRows && words >= 2 && 2 * words >= count_words(rows_[row])) {
        rows_[row] = std::move(tokens);
      }
    }
    merge_equal_rows();
  }

  // "queue[3]" is one value if another shape has a plain value in its place and is otherwise the same.
  void mask_subscripted_values() {
    tsl::robin_set<std::uint64_t> texts;
    for (const auto row : live_) texts.insert(hash_of(rows_[row]));
    for (const auto row : live_) {
      const Tokens& tokens = rows_[row];
      for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
        const bool subscripted = (tokens[i].after == "(" || tokens[i].after == "[") && tokens[i + 1].is_mask();
        if (!subscripted || tokens[i].text.empty() || carries_meaning(tokens[i].text)) continue;
        Tokens plain = tokens;
        plain.erase(plain.begin() + static_cast<std::ptrdiff_t>(i));
        plain[i].after = plain[i].after.size() > 1 ? plain[i].after.substr(1) : " ";
        if (texts.contains(hash_of(plain))) rows_[row] = std::move(plain);
      }
    }
    merge_equal_rows();
  }

  std::vector<Gap> sorted_gaps() const {
    std::vector<Gap> gaps;
    for (const auto row : live_) {
      const auto whole = hash_of(rows_[row]);
      for (std::size_t i = 0; i < rows_[row].size(); ++i) {
        gaps.push_back({whole - hash_at(rows_[row][i].text, 2 * i), static_cast<std::uint32_t>(i), row});
      }
    }
    std::ranges::sort(gaps);
    return gaps;
  }

  // One round: the largest groups first, and each row changed at most once.
  bool mask_varying_places() {
    const std::vector<Gap> gaps = sorted_gaps();
    std::vector<std::span<const Gap>> groups;
    for (auto first = gaps.begin(), last = first; first != gaps.end(); first = last) {
      last = std::find_if(first, gaps.end(), [&](const Gap& gap) { return gap.rest != first->rest; });
      if (last - first > 1) groups.emplace_back(first, last);
    }
    std::ranges::stable_sort(groups, std::greater(), &std::span<const Gap>::size);
    std::vector<bool> changed(rows_.size());
    bool any = false;
    for (const auto group : groups) any |= mask_if_variable(group, changed);
    return any;
  }

  bool mask_if_variable(std::span<const Gap> group, std::vector<bool>& changed) {
    const std::size_t position = group.front().position;
    std::vector<std::uint32_t> members;
    bool one_is_mask = false;
    for (const Gap& gap : group) {
      if (changed[gap.row] || gap.position != position || carries_meaning(rows_[gap.row][position].text))
        continue;
      members.push_back(gap.row);
      one_is_mask |= rows_[gap.row][position].is_mask();
    }
    if (members.size() < 2) return false;
    Tokens rest = rows_[members.front()];
    rest[position].text = kMaskText;
    if (!is_variable(members.size(), one_is_mask, count_words(rest), position)) return false;
    for (const auto row : members) {
      rows_[row][position].text = kMaskText;
      changed[row] = true;
    }
    return true;
  }

  std::vector<Tokens> rows_;
  std::vector<std::uint32_t> merged_into_;
  std::vector<std::uint32_t> live_;  // the rows that are merged into no other
};

}  // namespace

Templates mine_templates(std::span<const std::string_view> shapes) { return Miner(shapes).run(); }

bool fits_template(std::string_view shape, std::string_view text) {
  Scanner given{shape};
  Scanner wanted{text};
  while (!wanted.rest.empty()) {
    if (wanted.peek() != kMask) {
      if (!given.skip(wanted.take(wanted.rest.find(kMask)))) return false;
      continue;
    }
    wanted.take(1);
    const auto token = given.take_while([](char c) { return !is_token_separator(c); });
    if (token != kMaskText && carries_meaning(token)) return false;
  }
  return given.rest.empty();
}

std::string display_template(std::string_view text) {
  std::string shown;
  for (Scanner s{text}; !s.rest.empty();) {
    const Token token = next_token(s);
    shown.append(token.is_mask() ? "<*>" : token.text).append(token.after);
  }
  return shown;
}

bool sounds_alarming(std::string_view text) {
  for (Scanner s{text}; !s.rest.empty(); s.take(1)) {
    const auto word = s.take_while(is_letter);
    const auto starts_word = [&](std::string_view stem) {
      return equal_ignoring_case(word.substr(0, stem.size()), stem);
    };
    if (word.size() >= 4 && std::ranges::any_of(kAlarmStems, starts_word)) return true;
  }
  return false;
}

}  // namespace backstay
