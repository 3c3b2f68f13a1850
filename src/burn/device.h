#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

#include "base/result.h"
#include "burn/precision.h"
#include "burn/words.h"

namespace backstay::burn {

using Seconds = std::chrono::duration<double>;

// Memory that is freed with its last copy. Only the device that gave it may touch it, unless it is the
// host's.
struct Block {
  std::shared_ptr<std::byte> owner;
  std::size_t bytes = 0;

  std::byte* data() const { return owner.get(); }
};

// Both are multiples of 16, which tensor cores need.
struct Shape {
  std::size_t side = 0;
  std::size_t depth = 0;

  bool operator==(const Shape&) const = default;
};

// `left` and `right` each hold `side` vectors of `depth` numbers. The number at j * side + i of the result is
// the dot product of left's vector i and right's vector j: the "TN" form of BLAS.
struct Product {
  Precision precision;
  Shape shape;
  Block left;
  Block right;
  Block result;
  Block expected;
};

struct Traits {
  Shape check_shape;
  Shape load_shape;
  Precision::Kind load_precision = Precision::Kind::kFp32;
  std::size_t copy_bytes = 0;
  bool shared = false;  // others may take turns on it, so only its best time says anything
};

// What the checker needs of a back end. Each call returns once the work is done.
class Device {
 public:
  virtual ~Device() = default;

  virtual Traits traits() const = 0;
  virtual bool supports(const Precision& precision) const = 0;
  // After an error: whether the device itself failed, and not merely a request.
  virtual bool has_faulted() = 0;

  // How much a test may take.
  [[nodiscard]] virtual Result<std::size_t> spare_bytes() = 0;
  // The same, with no room left for others.
  [[nodiscard]] virtual Result<std::size_t> free_bytes() = 0;
  [[nodiscard]] virtual Result<Block> allocate(std::size_t bytes) = 0;
  [[nodiscard]] virtual Result<Block> allocate_on_host(std::size_t bytes) = 0;
  // Lets copy() reach the memory of the device of that name directly. False if there is no such path.
  [[nodiscard]] virtual Result<bool> connect(const std::string& peer) = 0;
  [[nodiscard]] virtual Result<Seconds> copy(std::byte* to, const std::byte* from, std::size_t bytes) = 0;

  [[nodiscard]] virtual Result<Seconds> multiply(const Product& product) = 0;
  // Also spoils the result, so that a product that writes nothing cannot pass on the one before it.
  [[nodiscard]] virtual Result<Mismatch> compare(const Product& product) = 0;

  [[nodiscard]] virtual Result<void> fill(const Block& block, const Pattern& pattern) = 0;
  [[nodiscard]] virtual Result<Mismatch> verify(const Block& block, const Pattern& pattern) = 0;
};

// Each program links one back end, which defines this. A name is a core's number or a GPU's UUID.
[[nodiscard]] Result<std::unique_ptr<Device>> open_device(const std::string& name);

}  // namespace backstay::burn
