#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace backstay {

// In one write, to the end of a file or to a device such as /dev/kmsg. It creates nothing, and never waits
// for a pipe. Errors name the path.
[[nodiscard]] Result<void> append_log_line(const std::string& path, std::string_view line);
// Whether this user may, without trying.
[[nodiscard]] Result<void> check_writable(const std::string& path);

}  // namespace backstay
