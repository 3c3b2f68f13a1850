#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace backstay {

// The length of the well-formed UTF-8 character that starts `text`, or 0 if there is none.
std::size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);
// Replaces each byte that is not part of a character with U+FFFD.
std::string repair_utf8(std::string_view text);
void append_utf8(std::string& out, char32_t code_point);

// Safe to print on one line of a terminal. Control characters, marks that reorder text and bytes that are not
// UTF-8 become \xNN; tabs and newlines become spaces.
std::string printable(std::string_view text);

enum class Encoding { kBytes, kUtf16Little, kUtf16Big };

// Judges by the byte-order mark or, without one, by a zero in every other byte.
Encoding detect_encoding(std::string_view start);
// Converts whole characters to UTF-8 and returns how many bytes of `bytes` that used.
std::size_t append_utf16(std::string& out, std::string_view bytes, Encoding encoding);

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace backstay
