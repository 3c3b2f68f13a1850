#pragma once

#include <string>

#include "base/result.h"

namespace backstay {

// For its owner alone. Fails if anything is at the path, so that nobody can have prepared it.
[[nodiscard]] Result<void> create_fresh_folder(const std::string& path);
// With all that it holds, as far as that can be done. Follows no link.
void remove_whole_folder(const std::string& path);

// Makes it the working folder of this process, and returns the one before.
[[nodiscard]] Result<std::string> enter_folder(const std::string& path);

}  // namespace backstay
