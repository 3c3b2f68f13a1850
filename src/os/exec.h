#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay {

// The file that a shell would run for this name.
std::optional<std::string> find_on_path(std::string_view name);

// Where this program lies. Unlike /proc/self/exe, the path still means it once the process has become
// another.
[[nodiscard]] Result<std::string> own_path();

// Makes this process the program at `arguments.front()`. It keeps its id, environment, descriptors, signal
// mask and ignored signals. Returns only if that failed.
[[nodiscard]] Error become_program(std::vector<std::string> arguments);

}  // namespace backstay
