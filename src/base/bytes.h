#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace backstay {

// Work on text eight bytes at a time. On the few bytes of a host name or a stamp, this beats both a loop,
// whose end the processor cannot predict, and a call into the C library.

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint64_t kEachByte = 0x0101010101010101;
inline constexpr std::uint64_t kHighBits = 0x8080808080808080;

inline std::uint64_t load_eight(const char* text) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes;
}

// The text must have as many.
inline std::uint64_t first_eight(std::string_view text) { return load_eight(&text.front()); }

// Whether no byte is above its byte in `limits`, which are below 128.
constexpr bool bytes_within(std::uint64_t bytes, std::uint64_t limits) {
  return ((bytes | (bytes + (~kHighBits - limits))) & kHighBits) == 0;
}

// The number that eight digits make, given as values from 0 to 9 with the first in the lowest byte.
constexpr std::int64_t eight_digits(std::uint64_t digits) {
  digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
  return static_cast<std::int64_t>((digits * 10000 + (digits >> 32)) & 0xFFFFFFFF);
}

// As a == b.
inline bool same_text(std::string_view a, std::string_view b) {
  const std::size_t size = a.size();
  if (size != b.size() || size < 8 || size > 24) return a == b;
  const auto differs = [&](std::size_t at) { return load_eight(a.data() + at) ^ load_eight(b.data() + at); };
  return (differs(0) | differs((size - 8) / 2) | differs(size - 8)) == 0;
}

// As text.find(c), for a character that is likely among the first 16.
inline std::size_t find_near(std::string_view text, char c) {
#ifdef __SSE2__
  if (text.size() >= 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data()));
    const auto found = static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(c))));
    if (found != 0) return std::countr_zero(found);
  }
#endif
  return text.find(c);
}

}  // namespace backstay
