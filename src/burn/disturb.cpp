#include <algorithm>
#include <cmath>
#include <thread>
#include <vector>

#include "base/text.h"
#include "burn/checker.h"
#include "burn/known_answer.h"

namespace backstay::burn {
namespace {

constexpr std::size_t kPageBytes = 2 << 20;
constexpr Seconds kNap{0.1};

// Halves the size of the blocks at each refusal, down to `least`: not all that is said to be free can be had.
Result<std::vector<Block>> take_share(const Trial& trial, std::size_t size, std::size_t least) {
  const auto free = trial.device.free_bytes();
  if (!free) return fail(free.error());
  const auto share = static_cast<std::size_t>(static_cast<double>(*free) * trial.disturbance.share);
  std::vector<Block> blocks;
  for (auto left = std::min(share, trial.most_memory_bytes); std::min(size, left) >= least;) {
    const auto block = trial.device.allocate(std::min(size, left) / least * least);
    if (!block) {
      size /= 2;
      continue;
    }
    // Memory that was never written may not be there. The first block also has room to load the kernel.
    if (const auto filled = trial.device.fill(*block, {}); !filled) return fail(filled.error());
    blocks.push_back(*block);
    left -= block->bytes;
  }
  if (blocks.empty()) return fail("no block of {} bytes can be had, with {} free", least, *free);
  return blocks;
}

Result<void> keep(const Trial& trial, const std::vector<Block>& blocks) {
  std::size_t bytes = 0;
  for (const Block& block : blocks) bytes += block.bytes;
  trial.reading.set_count(key::kAmount, bytes >> 20);
  trial.reading.set(key::kChecked, fmt::format("It holds {}.", counted(blocks.size(), "block")));
  trial.publish();
  return trial.repeat(trial.load_time, []() -> Result<void> {
    std::this_thread::sleep_for(kNap);
    return {};
  });
}

// Zero during a burst.
Seconds rest_at(Seconds elapsed, const Disturbance& disturbance) {
  const Seconds phase(std::fmod(elapsed.count(), disturbance.period.count()));
  return phase < disturbance.period * disturbance.share ? Seconds(0) : disturbance.period - phase;
}

}  // namespace

Result<void> make_load(const Trial& trial) {
  const Traits traits = trial.device.traits();
  const auto product = pose_product(trial.device, precision_of(traits.load_precision), traits.load_shape);
  if (!product) return fail(product.error());
  const std::string where = fmt::format("a product in {}", product->precision.name);
  const auto start = std::chrono::steady_clock::now();
  std::uint64_t products = 0;
  return trial.repeat(trial.load_time, [&]() -> Result<void> {
    const Seconds rest = rest_at(std::chrono::steady_clock::now() - start, trial.disturbance);
    if (rest > Seconds(0) && products > 0) {
      std::this_thread::sleep_for(std::min(rest, kNap));
      return {};
    }
    if (const auto took = trial.device.multiply(*product); !took) return fail(took.error());
    trial.reading.set_count(key::kAmount, ++products);
    if (products == 1) trial.publish();
    return trial.device.compare(*product).map([&](const Mismatch& found) { trial.count(found, where); });
  });
}

Result<void> hold_memory(const Trial& trial) {
  const auto blocks = take_share(trial, 512 * kPageBytes, kPageBytes);
  return blocks ? keep(trial, *blocks) : fail(blocks.error());
}

Result<void> fragment_memory(const Trial& trial) {
  auto blocks = take_share(trial, trial.disturbance.block_bytes, trial.disturbance.block_bytes);
  if (!blocks) return fail(blocks.error());
  std::vector<Block> kept;
  for (std::size_t i = 0; i < blocks->size(); i += 2) kept.push_back((*blocks)[i]);
  blocks->clear();
  return keep(trial, kept);
}

}  // namespace backstay::burn
