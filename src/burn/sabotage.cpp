#include "burn/sabotage.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

namespace backstay::burn {
namespace {

enum class Fault : std::uint8_t { kResult, kMemory, kCopy, kSlow, kCrawl, kHang, kCrash };
constexpr std::array<std::string_view, 7> kFaultNames{"result", "memory", "copy", "slow",
                                                      "crawl",  "hang",   "crash"};

class Sabotaged final : public Device {
 public:
  Sabotaged(std::unique_ptr<Device> real, Fault fault) : real_(std::move(real)), fault_(fault) {}

  Traits traits() const override { return real_->traits(); }
  bool supports(const Precision& precision) const override { return real_->supports(precision); }
  bool has_faulted() override { return real_->has_faulted(); }
  Result<std::size_t> spare_bytes() override { return real_->spare_bytes(); }
  Result<std::size_t> free_bytes() override { return real_->free_bytes(); }
  Result<Block> allocate(std::size_t bytes) override { return real_->allocate(bytes); }
  Result<bool> connect(const std::string& peer) override { return real_->connect(peer); }
  Result<Mismatch> compare(const Product& product) override { return real_->compare(product); }
  Result<Mismatch> verify(const Block& block, const Pattern& pattern) override {
    return real_->verify(block, pattern);
  }

  Result<Block> allocate_on_host(std::size_t bytes) override {
    testing_copies_ = true;
    return real_->allocate_on_host(bytes);
  }

  Result<Seconds> copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    auto took = real_->copy(to, from, bytes);
    if (!took || fault_ != Fault::kCopy || !testing_copies_) return took;
    return flip_once(to + bytes - 1).map([&] { return *took; });
  }

  Result<Seconds> multiply(const Product& product) override {
    if (fault_ == Fault::kCrash) std::abort();
    while (fault_ == Fault::kHang) std::this_thread::sleep_for(std::chrono::hours(1));
    const int times = fault_ == Fault::kSlow ? 3 : (fault_ == Fault::kCrawl ? 20 : 1);
    Seconds total{};
    for (int i = 0; i < times; ++i) {
      auto took = real_->multiply(product);
      if (!took) return took;
      total += *took;
    }
    if (fault_ != Fault::kResult) return total;
    // One bit of one product, whenever the precision or the size changes.
    const std::pair task(product.precision.kind, product.shape.side);
    if (std::exchange(last_task_, task) == task) return total;
    std::byte* const last = product.result.data() + product.result.bytes - product.precision.output.bytes;
    return flip(last).map([&] { return total; });
  }

  Result<void> fill(const Block& block, const Pattern& pattern) override {
    auto filled = real_->fill(block, pattern);
    return filled && fault_ == Fault::kMemory ? flip_once(block.data() + block.bytes - 1) : filled;
  }

 private:
  // The lowest bit: in a number, the smallest error that there is.
  Result<void> flip(std::byte* where) {
    std::byte byte{};
    if (const auto read = real_->copy(&byte, where, 1); !read) return fail(read.error());
    byte ^= std::byte{1};
    return real_->copy(where, &byte, 1).map([](Seconds) {});
  }

  Result<void> flip_once(std::byte* where) {
    return std::exchange(flipped_, true) ? Result<void>() : flip(where);
  }

  std::unique_ptr<Device> real_;
  Fault fault_;
  bool flipped_ = false;
  bool testing_copies_ = false;
  std::pair<Precision::Kind, std::size_t> last_task_;
};

}  // namespace

Result<std::unique_ptr<Device>> sabotage(std::unique_ptr<Device> device, std::string_view fault) {
  const auto* const found = std::ranges::find(kFaultNames, fault);
  if (found == kFaultNames.end())
    return fail("BACKSTAY_BURN_FAULT: \"{}\" is none of {}", fault, fmt::join(kFaultNames, ", "));
  return std::make_unique<Sabotaged>(std::move(device), static_cast<Fault>(found - kFaultNames.begin()));
}

}  // namespace backstay::burn
