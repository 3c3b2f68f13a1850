#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/result.h"
#include "formats/table.h"

namespace backstay {

// One item for each row; nothing for a blank. An error names the row and the value, but not the file.

// Words such as true, no, failed and ok, or counts of failures.
[[nodiscard]] Result<std::vector<std::optional<bool>>> read_outcomes(const Table& table, std::size_t column);

// Numbers with a decimal point or comma, or durations such as 5200h and 30d, which come out in hours.
[[nodiscard]] Result<std::vector<std::optional<double>>> read_exposures(const Table& table,
                                                                        std::size_t column);

}  // namespace backstay
