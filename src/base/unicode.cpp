#include "base/unicode.h"

#include <fmt/format.h>

#include <algorithm>

namespace backstay {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

unsigned byte_at(std::string_view text, std::size_t index) { return static_cast<unsigned char>(text[index]); }

bool is_control(std::string_view character) {
  if (character.size() == 1) return byte_at(character, 0) < 0x20 || byte_at(character, 0) == 0x7F;
  if (character.size() == 2) return byte_at(character, 0) == 0xC2 && byte_at(character, 1) < 0xA0;
  // U+2028 to U+202E and U+2066 to U+2069 break lines or reverse what follows.
  const unsigned last = byte_at(character, 2);
  if (character.starts_with("\xE2\x80")) return last >= 0xA8 && last <= 0xAE;
  return character.starts_with("\xE2\x81") && last >= 0xA6 && last <= 0xA9;
}

}  // namespace

std::size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  const unsigned lead = byte_at(text, 0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  char32_t code_point = lead & (0xFFU >> (length + 1));
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte_at(text, i) & 0xC0) != 0x80) return 0;
    code_point = (code_point << 6) | (byte_at(text, i) & 0x3F);
  }
  const bool overlong = (length == 3 && code_point < 0x800) || (length == 4 && code_point < 0x10000);
  const bool surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
  return overlong || surrogate || code_point > 0x10FFFF ? 0 : length;
}

bool is_utf8(std::string_view text) {
  while (const auto length = utf8_length(text)) text.remove_prefix(length);
  return text.empty();
}

std::string repair_utf8(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto length = utf8_length(text);
    if (length == 0) append_utf8(result, kReplacement);
    result += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

void append_utf8(std::string& out, char32_t code_point) {
  if (code_point < 0x80) {
    out += static_cast<char>(code_point);
    return;
  }
  const int following = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80U >> following) | (code_point >> (6 * following)));
  for (int i = following - 1; i >= 0; --i) out += static_cast<char>(0x80 | ((code_point >> (6 * i)) & 0x3F));
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto length = utf8_length(text);
    const auto character = text.substr(0, std::max<std::size_t>(length, 1));
    if (character == "\t" || character == "\n") {
      result += ' ';
    } else if (length == 0 || is_control(character)) {
      for (const char c : character) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      result += character;
    }
    text.remove_prefix(character.size());
  }
  return result;
}

Encoding detect_encoding(std::string_view start) {
  if (start.starts_with("\xFF\xFE")) return Encoding::kUtf16Little;
  if (start.starts_with("\xFE\xFF")) return Encoding::kUtf16Big;
  const std::size_t pairs = std::min<std::size_t>(start.size() / 2, 64);
  std::size_t little = 0;
  std::size_t big = 0;
  for (std::size_t i = 0; i < pairs; ++i) {
    little += start[2 * i] >= '\t' && start[2 * i + 1] == 0 ? 1 : 0;
    big += start[2 * i] == 0 && start[2 * i + 1] >= '\t' ? 1 : 0;
  }
  if (pairs < 4 || std::max(little, big) * 10 < pairs * 9) return Encoding::kBytes;
  return little > big ? Encoding::kUtf16Little : Encoding::kUtf16Big;
}

std::size_t append_utf16(std::string& out, std::string_view bytes, Encoding encoding) {
  const std::size_t high = encoding == Encoding::kUtf16Little ? 1 : 0;
  const auto unit_at = [&](std::size_t i) -> char32_t {
    return (byte_at(bytes, i + high) << 8) | byte_at(bytes, i + 1 - high);
  };
  std::size_t used = 0;
  for (; used + 2 <= bytes.size(); used += 2) {
    char32_t code_point = unit_at(used);
    if ((code_point & 0xFC00) == 0xD800) {
      if (used + 4 > bytes.size()) break;
      if ((unit_at(used + 2) & 0xFC00) == 0xDC00) {
        used += 2;
        code_point = 0x10000 + ((code_point & 0x3FF) << 10) + (unit_at(used) & 0x3FF);
      }
    }
    append_utf8(out, code_point >= 0xD800 && code_point <= 0xDFFF ? kReplacement : code_point);
  }
  return used;
}

}  // namespace backstay
