#pragma once

#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>

namespace backstay {

// Room for reads that bypass the page cache. On huge pages a request reaches the device in one piece and not
// in hundreds, which doubled the speed of a virtual disk.
class ReadBuffer {
 public:
  static constexpr std::size_t kBytes = 4 << 20;

  ReadBuffer() {
    madvise(pages_.get(), kBytes, MADV_HUGEPAGE);
    // The allocator may hand back memory that is on small pages already.
    madvise(pages_.get(), kBytes, MADV_DONTNEED);
  }

  std::span<char> bytes() const { return pages_->bytes; }

 private:
  struct alignas(2 << 20) Pages {
    std::array<char, kBytes> bytes;
  };

  std::unique_ptr<Pages> pages_ = std::make_unique_for_overwrite<Pages>();
};

}  // namespace backstay
