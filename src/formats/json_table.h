#pragma once

#include <string_view>

#include "base/result.h"
#include "formats/table.h"

namespace backstay {

// Records as an array, an object keyed by name, or JSON lines, perhaps wrapped in further objects. Nested
// objects become columns such as "nic.firmware"; an object's keys become the first column. An error does not
// name the file.
[[nodiscard]] Result<Table> parse_json_table(std::string_view text);

}  // namespace backstay
