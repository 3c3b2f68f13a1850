#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace backstay {

// Adds a line, which ends in a newline, in one write, and syncs it. If a crash cut the last line short, the
// new one still starts a line. Creates the file and the folders on the way; with no line, does only that.
[[nodiscard]] Result<void> append_line_durably(const std::string& path, std::string_view line);

}  // namespace backstay
