#pragma once

#include <cstdint>
#include <span>

#include "base/result.h"
#include "os/descriptor.h"

namespace backstay {

// Memory that another process can map by its descriptor. It has no name, so it cannot leak: it goes with its
// last holder. The size of /dev/shm does not limit it. A page takes room only once it is touched.
class SharedMemory {
 public:
  [[nodiscard]] static Result<SharedMemory> create();
  // All of another process's, to read.
  [[nodiscard]] static Result<SharedMemory> view(Descriptor descriptor);
  SharedMemory(SharedMemory&& other) noexcept;
  SharedMemory& operator=(SharedMemory&&) = delete;
  ~SharedMemory();

  // Keeps the content, but may move it. It never shrinks.
  [[nodiscard]] Result<void> grow(std::uint64_t size_bytes);
  // Maps these pages in one call, which is several times quicker than a fault for each.
  void populate(std::uint64_t offset, std::uint64_t size_bytes) const;

  std::span<char> bytes() const { return bytes_; }
  int descriptor() const { return descriptor_.number(); }

 private:
  explicit SharedMemory(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  Descriptor descriptor_;
  std::span<char> bytes_;
};

}  // namespace backstay
