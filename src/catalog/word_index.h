#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace backstay {

// Finds the entries whose words all occur in a shape. A word is a run of letters, in either case.
class WordIndex {
 public:
  // In "nvrm fallen|lost", a space means "and" and a bar means "or". An entry with no words is always found.
  // The rarest word should come first: only that one leads to the entry.
  void add(std::uint32_t entry, std::string_view words);

  // Ascending. Allocates only if it finds something.
  std::vector<std::uint32_t> find(std::string_view shape) const;

  // False only if no entry asks for any word of the text.
  bool may_use(std::string_view text) const;

 private:
  using Choice = std::vector<std::uint64_t>;  // the hashes of words, of which one must occur
  struct Entry {
    std::uint32_t number = 0;
    std::vector<Choice> other_words;
  };

  std::unordered_map<std::uint64_t, std::vector<Entry>> by_first_word_;
  std::bitset<1 << 16> may_be_first_;  // spares most words the look-up
  std::bitset<1 << 16> may_be_used_;
  std::vector<std::uint32_t> always_;
};

}  // namespace backstay
