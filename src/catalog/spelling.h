#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace backstay {

// The known words that are a slip or two away from `word`, whatever the case; the nearest first.
std::vector<std::string> near_spellings(std::string_view word, const std::vector<std::string_view>& known,
                                        std::size_t at_most);

// The end of a message about an unknown word: `; did you mean "limit"?`, or else a short list of what is
// known.
std::string spelling_hint(std::string_view word, const std::vector<std::string_view>& known);

}  // namespace backstay
