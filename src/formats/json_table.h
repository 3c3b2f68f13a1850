#pragma once

#include <string_view>

#include "base/result.h"
#include "formats/json.h"
#include "formats/table.h"

namespace backstay {

// Whether text starts as an object or an array does. "[rack 7] inventory" does not.
bool looks_like_json(std::string_view text);

// The documents of a text as one array, whether there is one, one a line, or several printed in turn.
[[nodiscard]] Result<Json> parse_json_documents(std::string_view text);

// Records as an array, an object keyed by name, or JSON lines, perhaps wrapped in further objects. Nested
// objects become columns such as "nic.firmware"; an object's keys become the first column. An error does not
// name the file.
[[nodiscard]] Result<Table> parse_json_table(std::string_view text);

}  // namespace backstay
