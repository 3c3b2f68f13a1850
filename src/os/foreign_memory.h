#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/result.h"
#include "os/descriptor.h"

// The memory of another process. Both need the right to trace it.
namespace backstay {

// Maps the start of a memfd for reading and writing, by a path such as /proc/12/fd/5. Its owner may have put
// anything there, so all but a memfd that is that long and cannot shrink is refused.
[[nodiscard]] Result<std::shared_ptr<void>> map_sealed_memory(const std::string& path,
                                                              std::size_t size_bytes);

// Reads without stopping the process.
class ProcessMemory {
 public:
  [[nodiscard]] static Result<ProcessMemory> open(int pid);

  // How many bytes it could read from there on.
  std::size_t read(std::uint64_t address, std::span<std::byte> buffer) const;

 private:
  Descriptor file_;
};

}  // namespace backstay
