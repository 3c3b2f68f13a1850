#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "base/text.h"
#include "burn/device.h"
#include "burn/host_memory.h"
#include "os/cores.h"

#ifndef __has_feature
#define __has_feature(feature) 0  // before g++ 14
#endif

// The widest vector unit does a job's arithmetic, so that is the one to test. The loader chooses among
// the clones before ThreadSanitizer has started, which crashes.
#if defined(__x86_64__) && defined(__GLIBC__) && !__has_feature(thread_sanitizer)
#define BACKSTAY_WIDEST __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define BACKSTAY_WIDEST
#endif

namespace backstay::burn {
namespace {

template <typename T>
[[gnu::always_inline]] inline void dot_products_of(const T* left, const T* right, T* result, Shape shape) {
  using Lanes [[gnu::vector_size(64)]] = T;
  constexpr std::size_t kLanes = 64 / sizeof(T);
  for (std::size_t j = 0; j < shape.side; ++j) {
    for (std::size_t i = 0; i < shape.side; ++i) {
      Lanes sums{};
      for (std::size_t k = 0; k < shape.depth; k += kLanes) {
        Lanes a;
        Lanes b;
        std::memcpy(&a, left + i * shape.depth + k, sizeof a);
        std::memcpy(&b, right + j * shape.depth + k, sizeof b);
        sums += a * b;
      }
      T sum = 0;
      for (std::size_t lane = 0; lane < kLanes; ++lane) sum += sums[lane];
      result[j * shape.side + i] = sum;
    }
  }
}

// No template can be cloned, and Clang leaves out the library's functions that only a clone calls.
BACKSTAY_WIDEST void dot_products(const std::int32_t* left, const std::int32_t* right, std::int32_t* result,
                                  Shape shape) {
  dot_products_of(left, right, result, shape);
}
BACKSTAY_WIDEST void dot_products(const float* left, const float* right, float* result, Shape shape) {
  dot_products_of(left, right, result, shape);
}
BACKSTAY_WIDEST void dot_products(const double* left, const double* right, double* result, Shape shape) {
  dot_products_of(left, right, result, shape);
}

template <typename T>
T* numbers_in(const Block& block) {
  return reinterpret_cast<T*>(block.data());
}

// Formats that a processor lacks are widened first. This shares no code with the encoder, and so tests it.
std::vector<float> widen(const Block& block, Encoding encoding) {
  std::vector<float> numbers(block.bytes / encoding.bytes);
  const unsigned one = 1U << encoding.fraction_bits();
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const unsigned bits =
        encoding.bytes == 1 ? numbers_in<std::uint8_t>(block)[i] : numbers_in<std::uint16_t>(block)[i];
    const int exponent = static_cast<int>(bits / one % (1U << encoding.exponent_bits)) - encoding.bias();
    const float size = std::ldexp(1 + static_cast<float>(bits % one) / static_cast<float>(one), exponent);
    numbers[i] = (bits & encoding.sign_bit()) != 0 ? -size : size;
  }
  return numbers;
}

void multiply_now(const Product& product) {
  const auto& [precision, shape, left, right, result, expected] = product;
  if (precision.input.is_integer()) {
    const std::vector<std::int32_t> a(numbers_in<std::int8_t>(left),
                                      numbers_in<std::int8_t>(left) + left.bytes);
    const std::vector<std::int32_t> b(numbers_in<std::int8_t>(right),
                                      numbers_in<std::int8_t>(right) + right.bytes);
    dot_products(a.data(), b.data(), numbers_in<std::int32_t>(result), shape);
  } else if (precision.input.bytes == 8) {
    dot_products(numbers_in<double>(left), numbers_in<double>(right), numbers_in<double>(result), shape);
  } else if (precision.input.bytes == 4) {
    dot_products(numbers_in<float>(left), numbers_in<float>(right), numbers_in<float>(result), shape);
  } else {
    dot_products(widen(left, precision.input).data(), widen(right, precision.input).data(),
                 numbers_in<float>(result), shape);
  }
}

template <typename Word>
Mismatch compare_words(const Product& product) {
  Word* const found = numbers_in<Word>(product.result);
  const Word* const expected = numbers_in<Word>(product.expected);
  const auto sign = static_cast<Word>(product.precision.output.sign_bit());
  Mismatch mismatch;
  for (std::size_t i = 0; i < product.result.bytes / sizeof(Word); ++i) {
    if (!same_number(found[i], expected[i], sign) && mismatch.count++ == 0)
      mismatch = {1, i, found[i], expected[i]};
    found[i] = spoilt<Word>();
  }
  return mismatch;
}

// One core, with the memory near it. A product takes far less than a time slice, so some run undisturbed.
class CpuDevice final : public Device {
 public:
  // The factors fit in a core's own cache, so its neighbours' traffic does not slow it.
  Traits traits() const override {
    return {.check_shape = {144, 512}, .load_shape = {160, 128}, .copy_bytes = 2 << 20, .shared = true};
  }
  bool supports(const Precision&) const override { return true; }
  bool has_faulted() override { return false; }
  Result<std::size_t> spare_bytes() override { return std::size_t{1} << 30; }
  Result<std::size_t> free_bytes() override { return spare_bytes(); }
  Result<Block> allocate_on_host(std::size_t bytes) override { return allocate(bytes); }
  Result<bool> connect(const std::string&) override { return true; }

  Result<Block> allocate(std::size_t bytes) override {
    auto* const memory = static_cast<std::byte*>(std::aligned_alloc(64, bytes));
    if (memory == nullptr) return fail("cannot allocate {} bytes", bytes);
    return Block{{memory, [](std::byte* owned) { std::free(owned); }}, bytes};
  }

  Result<Seconds> copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    return timed([&] { std::memcpy(to, from, bytes); });
  }

  Result<Seconds> multiply(const Product& product) override {
    return timed([&] { multiply_now(product); });
  }

  Result<Mismatch> compare(const Product& product) override {
    return product.precision.output.bytes == 8 ? compare_words<std::uint64_t>(product)
                                               : compare_words<std::uint32_t>(product);
  }

  Result<void> fill(const Block& block, const Pattern& pattern) override {
    fill_on_host(block, pattern);
    return {};
  }

  Result<Mismatch> verify(const Block& block, const Pattern& pattern) override {
    return verify_on_host(block, pattern);
  }

 private:
  template <typename Work>
  static Seconds timed(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::steady_clock::now() - start;
  }
};

}  // namespace

Result<std::unique_ptr<Device>> open_device(const std::string& name) {
  const auto core = parse_u64(name);
  // A peer is opened second, when this thread is already kept to its own core.
  static const std::vector<std::uint64_t> allowed = allowed_cores();
  if (!core || std::ranges::count(allowed, *core) == 0)
    return fail("this process may not run on core {}", name);
  run_only_on({&*core, 1});
  return std::make_unique<CpuDevice>();
}

}  // namespace backstay::burn
