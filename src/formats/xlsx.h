#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "formats/grid.h"

namespace backstay {

// The sheets of a workbook in the order of their tabs, hidden ones last, with each cell as Excel shows it. An
// error does not name the file.
[[nodiscard]] Result<std::vector<Grid>> parse_xlsx(std::string_view bytes);

}  // namespace backstay
