#pragma once

#include <string_view>

#include "base/result.h"
#include "formats/json.h"

namespace backstay {

// Whether text starts as an object or an array does. "[rack 7] inventory" does not.
bool looks_like_json(std::string_view text);

// The documents of a text as one array, whether there is one, one a line, or several printed in turn.
// Forgives what hand edits and Python leave: comments, a comma before a bracket, and NaN.
[[nodiscard]] Result<Json> parse_json_documents(std::string_view text);

}  // namespace backstay
