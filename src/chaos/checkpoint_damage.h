#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "os/stored_file.h"

namespace backstay::chaos {

// Changes a file in place, and leaves its times. `how` is "flip", "zero" or "truncate". First it keeps what
// it changes in `scratch`, durably.
[[nodiscard]] Result<void> damage_file(const StoredFile& file, std::string_view how,
                                       const std::string& scratch);
// Puts that back, wherever in `folder` the file lies by now, unless it has been rewritten or removed. Safe to
// run twice, and after damage_file() was cut short or never ran.
[[nodiscard]] Result<void> repair_file(const std::string& folder, const std::string& scratch,
                                       std::string_view mount = "");
// For an undo that finds its file gone: after a reboot the volume may not be mounted yet.
[[nodiscard]] Result<void> check_volume_is_back(const std::string& folder, std::string_view mount);
// Where it lay when it was damaged.
[[nodiscard]] Result<std::string> damaged_path(const std::string& scratch);

}  // namespace backstay::chaos
