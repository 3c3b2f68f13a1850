#pragma once

#include "base/result.h"
#include "formats/table.h"
#include "records/fault_history.h"

namespace backstay {

// Neither an error nor a warning names the file.
[[nodiscard]] Result<FaultHistory> history_of_table(Table table);

}  // namespace backstay
