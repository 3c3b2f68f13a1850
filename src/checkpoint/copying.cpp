#include "checkpoint/copying.h"

#include <xxhash.h>

#include <array>
#include <cstring>
#include <memory>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "checkpoint/checksum.h"

// As in checksum.cpp.
extern "C" XXH_errorcode XXH3_64bits_update_dispatch(  // NOLINT(*-identifier-naming)
    XXH3_state_t* state, const void* input, size_t size) __attribute__((weak));

namespace backstay::ckpt {

#ifdef __SSE2__

// Each slice is read once, into the target and into a second copy in the nearest cache. That is summed while
// the next slices are fetched, so the checksum costs about a tenth on top of the copy. The target is written
// past the cache, since a plain store would first fetch what it overwrites.
std::uint64_t copy_and_sum(std::string_view source, char* target) {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kAhead = 4096;
  alignas(kLine) std::array<char, 2048> slice{};
  const auto update =
      XXH3_64bits_update_dispatch != nullptr ? XXH3_64bits_update_dispatch : XXH3_64bits_update;
  thread_local const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                                    XXH3_freeState);
  if (XXH3_64bits_reset(state.get()) != XXH_OK) throw std::bad_alloc();
  for (std::size_t begin = 0; begin < source.size(); begin += slice.size()) {
    const char* const from = &source[begin];
    const char* const ahead = begin + kAhead < source.size() ? from + kAhead : from;
    for (std::size_t line = 0; line < slice.size(); line += kLine) {
      _mm_prefetch(ahead + line, _MM_HINT_T0);
#pragma GCC unroll 4
      for (std::size_t at = 0; at < kLine; at += sizeof(__m128i)) {
        const __m128i chunk = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + line + at));
        _mm_store_si128(reinterpret_cast<__m128i*>(&slice[line + at]), chunk);
        _mm_stream_si128(reinterpret_cast<__m128i*>(target + begin + line + at), chunk);
      }
    }
    update(state.get(), slice.data(), slice.size());
  }
  _mm_sfence();
  return XXH3_64bits_digest(state.get());
}

#else

std::uint64_t copy_and_sum(std::string_view source, char* target) {
  std::memcpy(target, source.data(), source.size());
  return checksum({target, source.size()});
}

#endif

}  // namespace backstay::ckpt
