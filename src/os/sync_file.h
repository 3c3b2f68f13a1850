#pragma once

#include <fcntl.h>

#include <system_error>

#include "base/result.h"
#include "os/descriptor.h"

namespace backstay {

// Makes durable what another program wrote. The file need not be there.
[[nodiscard]] inline Result<void> sync_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.is_open() ? fsync(file.number()) == 0 : errno == ENOENT) return {};
  return fail("{}: cannot sync: {}", path, std::generic_category().message(errno));
}

}  // namespace backstay
