#include "catalog/word_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "base/shape.h"
#include "base/text.h"

namespace backstay {
namespace {

using Hashes = std::array<std::uint64_t, kMaxShapeBytes / 2 + 1>;

// A word's hash folds case, and a collision costs only a pattern tried in vain. The loop has no branch that
// depends on the text, which makes it three times as quick.
std::span<const std::uint64_t> hash_words(std::string_view text, Hashes& hashes) {
  std::size_t count = 0;
  std::uint64_t hash = 0;
  for (const char c : text.substr(0, kMaxShapeBytes)) {
    const std::uint64_t letter = static_cast<unsigned char>((c | 0x20) - 'a');
    const std::uint64_t in_word = letter < 26 ? 1 : 0;
    hashes[count] = hash;
    count += (hash != 0 ? 1 : 0) & ~in_word;
    hash = (std::rotl(hash, 7) + letter + 1) & -in_word;
  }
  hashes[count] = hash;
  return {hashes.data(), count + (hash != 0 ? 1 : 0)};
}

std::size_t filter_bit(std::uint64_t word) { return (word * 0x9E3779B97F4A7C15) >> 48; }

}  // namespace

void WordIndex::add(std::uint32_t entry, std::string_view words) {
  std::vector<Choice> choices;
  Hashes hashes;
  for (const auto alternatives : split(words, ' ')) {
    const auto choice = hash_words(alternatives, hashes);
    if (!choice.empty()) choices.emplace_back(choice.begin(), choice.end());
  }
  if (choices.empty()) {
    always_.push_back(entry);
    return;
  }
  for (const Choice& choice : choices) {
    for (const std::uint64_t word : choice) may_be_used_.set(filter_bit(word));
  }
  for (const std::uint64_t first : choices.front()) {
    may_be_first_.set(filter_bit(first));
    by_first_word_[first].push_back({.number = entry, .other_words = {choices.begin() + 1, choices.end()}});
  }
}

bool WordIndex::may_use(std::string_view text) const {
  Hashes hashes;
  return std::ranges::any_of(hash_words(text, hashes),
                             [&](auto word) { return may_be_used_[filter_bit(word)]; });
}

std::vector<std::uint32_t> WordIndex::find(std::string_view shape) const {
  Hashes hashes;
  const auto words = hash_words(shape, hashes);
  const auto occurs = [&](const Choice& choice) {
    return std::ranges::find_first_of(words, choice) != words.end();
  };
  std::vector<std::uint32_t> found = always_;
  for (const std::uint64_t word : words) {
    if (!may_be_first_[filter_bit(word)]) continue;
    const auto entries = by_first_word_.find(word);
    if (entries == by_first_word_.end()) continue;
    for (const Entry& entry : entries->second) {
      if (std::ranges::all_of(entry.other_words, occurs)) found.push_back(entry.number);
    }
  }
  if (found.size() < 2) return found;
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace backstay
