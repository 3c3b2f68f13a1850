#include "logs/templates.h"

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/shape.h"
#include "logs/tokens.h"

namespace backstay {
namespace {

// About 300,000 usual shapes. A fleet has hundreds.
constexpr std::size_t kMaxTokens = 3'000'000;
constexpr int kMaxRounds = 32;
constexpr int kMaxSubscripts = 16;  // tried in one shape

// Past the limit the longest shapes are left whole, so that each is a template of its own.
std::vector<Tokens> tokenize_all(std::span<const std::string_view> shapes) {
  std::vector<std::uint32_t> order(shapes.size());
  std::iota(order.begin(), order.end(), 0);
  std::size_t bytes = 0;
  for (const auto shape : shapes) bytes += shape.size();
  if (bytes > kMaxTokens)
    std::ranges::sort(order, {}, [&](auto i) { return std::pair(shapes[i].size(), shapes[i]); });
  std::vector<Tokens> rows(shapes.size());
  std::size_t tokens = 0;
  for (const auto i : order) {
    rows[i] = tokens <= kMaxTokens ? tokenize(shapes[i]) : Tokens{{shapes[i], " "}};
    tokens += rows[i].size();
  }
  return rows;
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
      : rows_(tokenize_all(shapes)), merged_into_(shapes.size()), live_(shapes.size()) {
    std::iota(live_.begin(), live_.end(), 0);
    merged_into_ = live_;
    merge_equal_rows();
  }

  Templates run() {
    mask_unique_words();
    mask_subscripted_values();
    for (int round = 0; round < kMaxRounds && mask_varying_places(); ++round) merge_equal_rows();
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
    std::vector<std::uint32_t> made;
    for (const auto row : live_) {
      Tokens tokens = masked(rows_[row]);
      const auto words = count_words(tokens);
      if (alike[hash_of(tokens)] >= kLeastRows && words >= 2 && 2 * words >= count_words(rows_[row])) {
        rows_[row] = std::move(tokens);
        made.push_back(row);
      }
    }
    absorb_into(made);
    merge_equal_rows();
  }

  // A random word may come twice, and its rows then belong to a template that the others made.
  void absorb_into(const std::vector<std::uint32_t>& made) {
    constexpr std::size_t kMostTried = 256;
    std::map<std::uint64_t, Tokens> templates;
    for (const auto row : made) templates.try_emplace(hash_of(rows_[row]), rows_[row]);
    while (templates.size() > kMostTried) templates.erase(templates.begin());
    const auto fits = [](const Token& ours, const Token& theirs) {
      return ours.after == theirs.after &&
             (ours.text == theirs.text || (theirs.is_mask() && !carries_meaning(ours.text)));
    };
    for (const auto row : live_) {
      const auto found = std::ranges::find_if(
          templates, [&](const auto& entry) { return std::ranges::equal(rows_[row], entry.second, fits); });
      if (found != templates.end()) rows_[row] = found->second;
    }
  }

  // "queue[3]" is one value if another shape has a plain value in its place and is otherwise the same.
  void mask_subscripted_values() {
    tsl::robin_set<std::uint64_t> texts;
    for (const auto row : live_) texts.insert(hash_of(rows_[row]));
    for (const auto row : live_) {
      const Tokens& tokens = rows_[row];
      int tries = 0;
      for (std::size_t i = 0; i + 1 < tokens.size() && tries < kMaxSubscripts; ++i) {
        const bool subscripted =
            (tokens[i].after == "(" || tokens[i].after == "[") && tokens[i + 1].is_mask();
        if (!subscripted || tokens[i].text.empty() || carries_meaning(tokens[i].text)) continue;
        ++tries;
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

bool fits_template(std::string_view shape, std::string_view text, std::string& values) {
  values.clear();

  Scanner given{shape};
  Scanner wanted{text};
  while (!wanted.rest.empty()) {
    if (wanted.peek() != kMask) {
      const auto constant = wanted.take(find_near(wanted.rest, kMask));
      if (!same_text(given.take(constant.size()), constant)) return false;
      continue;
    }
    wanted.take(1);
    const auto token = given.take_while([](char c) { return !is_token_separator(c); });
    if (token == kMaskText) continue;
    if (carries_meaning(token)) return false;
    values.append(token).push_back(' ');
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

std::optional<std::string> common_template(std::string_view a, std::string_view b) {
  std::string text;
  std::size_t same_words = 0;
  std::size_t differences = 0;
  Scanner ours{a};
  Scanner theirs{b};
  while (!ours.rest.empty() && !theirs.rest.empty()) {
    const Token x = next_token(ours);
    const Token y = next_token(theirs);
    const bool same = x.text == y.text;
    if (x.after != y.after ||
        (!same && (++differences > 3 || carries_meaning(x.text) || carries_meaning(y.text))))
      return std::nullopt;
    same_words += same && !x.is_mask() ? 1 : 0;
    text.append(same ? x.text : kMaskText).append(x.after);
  }
  if (!ours.rest.empty() || !theirs.rest.empty() || same_words < differences) return std::nullopt;
  return text;
}

}  // namespace backstay
