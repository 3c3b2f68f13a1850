#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace backstay {

// With one write, as sysfs needs. It creates the file if need be, but no folder.
[[nodiscard]] Result<void> write_in_place(const std::string& path, std::string_view text);
// That it is not there is no error.
[[nodiscard]] Result<void> remove_file_if_there(const std::string& path);
// Leaves alone what is mounted below it, and then fails.
[[nodiscard]] Result<void> remove_own_folder(const std::string& path);
bool on_one_file_system(const std::string& a, const std::string& b);

}  // namespace backstay
