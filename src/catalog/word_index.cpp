#include "catalog/word_index.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/shape.h"
#include "base/text.h"

namespace backstay {
namespace {

// FNV-1a, folding the case of a letter. A collision costs only a pattern tried in vain.
constexpr std::uint64_t kEmptyHash = 0xcbf29ce484222325;
constexpr std::uint64_t with_letter(std::uint64_t hash, char letter) {
  return (hash ^ static_cast<unsigned char>(letter | 0x20)) * 0x100000001b3;
}

using Hashes = std::array<std::uint64_t, kMaxShapeBytes / 2>;

std::span<const std::uint64_t> hash_words(std::string_view text, Hashes& hashes) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < text.size() && count < hashes.size(); ++i) {
    if (!is_letter(text[i])) continue;
    std::uint64_t hash = kEmptyHash;
    for (; i < text.size() && is_letter(text[i]); ++i) hash = with_letter(hash, text[i]);
    hashes[count++] = hash;
  }
  return {hashes.data(), count};
}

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
  for (const std::uint64_t first : choices.front()) {
    by_first_word_[first].push_back({.number = entry, .other_words = {choices.begin() + 1, choices.end()}});
  }
}

std::vector<std::uint32_t> WordIndex::find(std::string_view shape) const {
  Hashes hashes;
  const auto words = hash_words(shape, hashes);
  const auto occurs = [&](const Choice& choice) {
    return std::ranges::find_first_of(words, choice) != words.end();
  };
  std::vector<std::uint32_t> found = always_;
  for (const std::uint64_t word : words) {
    const auto entries = by_first_word_.find(word);
    if (entries == by_first_word_.end()) continue;
    for (const Entry& entry : entries->second) {
      if (std::ranges::all_of(entry.other_words, occurs)) found.push_back(entry.number);
    }
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace backstay
