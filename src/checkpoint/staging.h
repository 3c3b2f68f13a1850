#pragma once

#include <span>
#include <vector>

#include "checkpoint/part.h"
#include "os/shared_memory.h"

namespace backstay::ckpt {

// Bytes of a tensor, and their place in the part. The layout is that of three 64-bit numbers.
struct Piece {
  const char* source = nullptr;  // null if they are in place already, as after a copy from a GPU
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// The memory in which a rank's part is put together, byte for byte as it will lie on disk. It is kept from
// save to save. One thread at a time may use it.
class Staging {
 public:
  explicit Staging(SharedMemory memory) : memory_(std::move(memory)) {}

  void begin();
  // Makes room for this much data and a usual trailer. It may move the memory.
  [[nodiscard]] Result<void> reserve(std::uint64_t data_bytes);
  // Copies and sums pieces that are in order, and lie after those added since begin(). It changes no byte
  // after the last.
  [[nodiscard]] Result<void> add(std::span<const Piece> pieces, unsigned threads);
  // Appends the trailer, and returns the whole part. It moves the memory only if reserve() was told of less
  // than the data and the index together.
  [[nodiscard]] Result<std::string_view> finish(PartOrigin origin, std::string_view index);

  const SharedMemory& memory() const { return memory_; }

 private:
  void fill_block(std::uint64_t block, std::span<const Piece> pieces, std::span<char> scratch);

  SharedMemory memory_;
  std::uint64_t end_ = 0;        // of the last piece
  std::uint64_t populated_ = 0;  // the pages before this are mapped
  std::vector<std::uint64_t> checksums_;
};

// A checksum of each piece's source, for telling whether ranks hold the same bytes.
std::vector<std::uint64_t> fingerprints(std::span<const Piece> pieces, unsigned threads);

}  // namespace backstay::ckpt
