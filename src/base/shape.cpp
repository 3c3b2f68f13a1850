#include "base/shape.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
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

Classes classify_bytewise(const char* block) {
  Classes classes;
  for (std::size_t i = 0; i < kBlock; ++i) {
    classes.digits |= std::uint64_t{is_digit(block[i])} << i;
    classes.separators |= std::uint64_t{is_token_separator(block[i])} << i;
  }
  return classes;
}

#ifdef __x86_64__
// Bit h of entry l says whether the byte 0xhl is a separator.
constexpr auto kSeparatorsByNibble = [] {
  std::array<std::uint8_t, 32> table{};
  for (int c = 0; c < 128; ++c) {
    if (is_token_separator(static_cast<char>(c))) table[16 + (c & 15)] = table[c & 15] |= 1 << (c >> 4);
  }
  return table;
}();

[[gnu::target("avx2")]] Classes classify_avx2(const char* block) {
  const __m256i by_low = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(kSeparatorsByNibble.data()));
  const __m256i bit_of_high = _mm256_set1_epi64x(static_cast<long long>(0x8040201008040201));
  Classes classes;
#pragma GCC unroll 2
  for (std::size_t offset = 0; offset < kBlock; offset += 32) {
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(block + offset));
    const __m256i high = _mm256_srli_epi16(bytes, 4) & _mm256_set1_epi8(15);
    const __m256i found = _mm256_shuffle_epi8(by_low, bytes) & _mm256_shuffle_epi8(bit_of_high, high);
    const __m256i others = _mm256_cmpeq_epi8(found, _mm256_setzero_si256());
    const __m256i digits = _mm256_cmpgt_epi8(bytes, _mm256_set1_epi8('0' - 1)) &
                           _mm256_cmpgt_epi8(_mm256_set1_epi8('9' + 1), bytes);
    classes.separators |= std::uint64_t{~static_cast<std::uint32_t>(_mm256_movemask_epi8(others))} << offset;
    classes.digits |= std::uint64_t{static_cast<std::uint32_t>(_mm256_movemask_epi8(digits))} << offset;
  }
  return classes;
}

Classes classify(const char* block) {
  return __builtin_cpu_supports("avx2") ? classify_avx2(block) : classify_bytewise(block);
}
#else
Classes classify(const char* block) { return classify_bytewise(block); }
#endif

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
