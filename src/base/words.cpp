#include "base/words.h"

namespace backstay {

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  while (!(text = trim_left(text)).empty()) {
    words.push_back(text.substr(0, std::ranges::find_if(text, is_space) - text.begin()));
    text.remove_prefix(words.back().size());
  }
  return words;
}

std::vector<std::string> heading_words(std::string_view heading) {
  std::vector<std::string> words(1);
  for (std::size_t i = 0; i < heading.size(); ++i) {
    const bool is_hump =
        i > 0 && is_upper(heading[i]) && is_letter(heading[i - 1]) && !is_upper(heading[i - 1]);
    if (!is_alnum(heading[i]) || is_hump) words.emplace_back();
    if (is_alnum(heading[i])) words.back() += to_lower(heading[i]);
  }
  std::erase(words, "");
  return words;
}

}  // namespace backstay
