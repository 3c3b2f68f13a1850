#include "os/foreign_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "os/file_status.h"
#include "os/plain_file.h"

namespace backstay {

Result<std::shared_ptr<void>> map_sealed_memory(const std::string& path, std::size_t size_bytes) {
  const PlainFile pinned(path);
  if (pinned.path().empty()) return fail("{}: not a file that this user can reach", path);
  const Descriptor file(::open(pinned.path().c_str(), O_RDWR | O_CLOEXEC));
  if (!file.is_open()) return fail("{}: {}", path, std::strerror(errno));
  const int seals = fcntl(file.number(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || file_size(pinned.path()).value_or(0) < size_bytes)
    return fail("{}: not a sealed memory file of {} bytes", path, size_bytes);
  void* start = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0);
  if (start == MAP_FAILED) return fail("{}: {}", path, std::strerror(errno));
  return std::shared_ptr<void>(start, [size_bytes](void* mapped) { munmap(mapped, size_bytes); });
}

Result<ProcessMemory> ProcessMemory::open(int pid) {
  const std::string path = fmt::format("/proc/{}/mem", pid);
  ProcessMemory memory;
  memory.file_ = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!memory.file_.is_open()) return fail("{}: {}", path, std::strerror(errno));
  return memory;
}

std::size_t ProcessMemory::read(std::uint64_t address, std::span<std::byte> buffer) const {
  const ssize_t count = pread(file_.number(), buffer.data(), buffer.size(), static_cast<off_t>(address));
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

}  // namespace backstay
