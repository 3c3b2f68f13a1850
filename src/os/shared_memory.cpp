#include "os/shared_memory.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <system_error>

#include "base/text.h"

namespace backstay {
namespace {

constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which a kernel before 5.14 refuses harmlessly

tl::unexpected<Error> no_memory(std::uint64_t size_bytes) {
  return fail("cannot get {} of shared memory: {}", counted(size_bytes, "byte"),
              std::generic_category().message(errno));
}

}  // namespace

Result<SharedMemory> SharedMemory::create() {
  Descriptor descriptor(memfd_create("backstay-snapshot", MFD_CLOEXEC));
  if (!descriptor.is_open()) return no_memory(0);
  return SharedMemory(std::move(descriptor));
}

Result<SharedMemory> SharedMemory::view(Descriptor descriptor) {
  struct stat status{};
  if (fstat(descriptor.number(), &status) != 0) return no_memory(0);
  const auto size = static_cast<std::size_t>(status.st_size);
  void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor.number(), 0);
  if (address == MAP_FAILED) return no_memory(size);
  madvise(address, size, MADV_DONTFORK);
  SharedMemory memory(std::move(descriptor));
  memory.bytes_ = {static_cast<char*>(address), size};
  return memory;
}

SharedMemory::SharedMemory(SharedMemory&& other) noexcept
    : descriptor_(std::move(other.descriptor_)), bytes_(std::exchange(other.bytes_, {})) {}

SharedMemory::~SharedMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Result<void> SharedMemory::grow(std::uint64_t size_bytes) {
  if (size_bytes <= bytes_.size()) return {};
  if (ftruncate(descriptor(), static_cast<off_t>(size_bytes)) != 0) return no_memory(size_bytes);
  void* address = bytes_.empty()
                      ? mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(), 0)
                      : mremap(bytes_.data(), bytes_.size(), size_bytes, MREMAP_MAYMOVE);
  if (address == MAP_FAILED) return no_memory(size_bytes);
  // A data loader's forked workers have no use for it.
  madvise(address, size_bytes, MADV_DONTFORK);
  madvise(address, size_bytes, MADV_HUGEPAGE);
  bytes_ = {static_cast<char*>(address), size_bytes};
  return {};
}

void SharedMemory::populate(std::uint64_t offset, std::uint64_t size_bytes) const {
  madvise(bytes_.data() + offset, size_bytes, kPopulateWrite);
}

}  // namespace backstay
