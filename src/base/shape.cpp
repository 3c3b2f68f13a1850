#include "base/shape.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/text.h"

namespace backstay {
namespace {

constexpr std::size_t kBlock = 64;
constexpr std::uint64_t kAllBits = ~std::uint64_t{0};

// One bit for each byte of a block.
struct Classes {
  std::uint64_t digits = 0;
  std::uint64_t separators = 0;
};

Classes classify(const char* block) {
  Classes classes;
#ifdef __SSE2__
  for (std::size_t offset = 0; offset < kBlock; offset += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block + offset));
    const auto is = [&](char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); };
    const auto between = [&](char low, char high) {
      const __m128i above_low = _mm_sub_epi8(bytes, _mm_set1_epi8(low));
      return _mm_cmpeq_epi8(_mm_min_epu8(above_low, _mm_set1_epi8(static_cast<char>(high - low))), above_low);
    };
    const auto bits = [&](__m128i matches) {
      return static_cast<std::uint64_t>(_mm_movemask_epi8(matches)) << offset;
    };
    classes.digits |= bits(between('0', '9'));
    classes.separators |=
        bits(between(0, ' ') | between('(', ')') | is('=') | is(',') | is('"') | is('[') | is(']'));
  }
#else
  for (std::size_t i = 0; i < kBlock; ++i) {
    classes.digits |= std::uint64_t{is_digit(block[i])} << i;
    classes.separators |= std::uint64_t{is_token_separator(block[i])} << i;
  }
#endif
  return classes;
}

// Copies whole 32-byte pieces: for short texts that is much quicker than an exact memcpy.
char* append(char* out, const char* text, std::size_t size) {
  std::size_t copied = 0;
  do {
    std::memcpy(out + copied, text + copied, 32);
    copied += 32;
  } while (copied < size);
  return out + size;
}

}  // namespace

std::string_view Shaper::shape(std::string_view message) {
  if (message.empty()) return {};
  const std::size_t size = std::min(message.size(), kMaxShapeBytes);
  char* const text = text_.data();
  std::memcpy(text, message.data(), size);
  std::memset(text + size, ' ', kBlock);  // ends the last token

  char* out = shape_.data();
  std::size_t done = 0;         // text before this is dealt with
  std::size_t token_start = 0;  // of the token that runs into this block
  bool masking = false;         // that token holds a digit
  for (std::size_t base = 0; base <= size; base += kBlock) {
    const auto [digits, separators] = classify(text + base);
    // Adding a token's digits to its bits carries into the separator that ends it.
    const std::uint64_t tokens = ~separators;
    const std::uint64_t seeds = digits | (masking ? 1 : 0);
    const std::uint64_t sum = tokens + (seeds & tokens);
    std::uint64_t ends = (sum | seeds) & separators;
    masking = sum < tokens;
    for (; ends != 0; ends &= ends - 1) {
      const int end = std::countr_zero(ends);
      const std::uint64_t earlier = separators & ~(kAllBits << end);
      const std::size_t start = earlier != 0 ? base + std::bit_width(earlier) : token_start;
      out = append(out, text + done, start - done);
      *out++ = kMask;
      done = base + end;
    }
    if (separators != 0) token_start = base + std::bit_width(separators);
  }
  out = append(out, text + done, size - done);
  return {shape_.data(), static_cast<std::size_t>(out - shape_.data())};
}

std::string shape_of(std::string_view message) { return std::string(Shaper().shape(message)); }

std::uint64_t hash_text(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

}  // namespace backstay
