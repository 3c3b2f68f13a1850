#pragma once

#include <string_view>

#include "formats/grid.h"

namespace backstay {

// Splits text at tabs, semicolons, pipes, commas or runs of spaces: whichever a "sep=" line names, or else
// fits. An error does not name the file.
[[nodiscard]] Result<Grid> parse_delimited(std::string_view text);

}  // namespace backstay
