#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace backstay {

// The shape of a message is the message with each token that holds a digit replaced by kMask:
// "Xid (PCI:0000:9b:00): 79, pid=41" has the shape "Xid (*): *, pid=*". Millions of lines have a few hundred
// shapes, so whatever depends only on the shape is worked out once.
inline constexpr char kMask = '*';
// Only the start of a longer message counts.
inline constexpr std::size_t kMaxShapeBytes = 1024;

// What ends a token: a space, a control character, or one of = , " ( ) [ ]
inline constexpr auto kTokenSeparators = [] {
  std::array<bool, 256> table{};
  for (std::size_t i = 0; i <= ' '; ++i) table[i] = true;
  for (const char mark : std::string_view("=,\"()[]")) table[static_cast<unsigned char>(mark)] = true;
  return table;
}();
constexpr bool is_token_separator(char c) { return kTokenSeparators[static_cast<unsigned char>(c)]; }

// Computes shapes without allocating. One for each thread.
class Shaper {
 public:
  // The result is valid until the next call.
  std::string_view shape(std::string_view message);

 private:
  // Whole blocks are read and written past the end of the text.
  static constexpr std::size_t kPadding = 128;
  std::array<char, kMaxShapeBytes + kPadding> text_{};
  std::array<char, kMaxShapeBytes + kPadding> shape_{};
};

// For the odd message.
std::string shape_of(std::string_view message);

// XXH3: the same on every machine.
std::uint64_t hash_text(std::string_view text);

}  // namespace backstay
