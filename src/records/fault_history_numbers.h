#pragma once

#include "base/result.h"
#include "formats/table.h"
#include "records/fault_history_columns.h"

namespace backstay {

// Rewrites the numbers among the times and durations with a decimal point and no grouping. An error names the
// row but not the file.
[[nodiscard]] Result<void> make_numbers_plain(Table& table, const FaultColumns& columns);

}  // namespace backstay
