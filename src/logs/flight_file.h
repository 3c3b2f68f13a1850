#pragma once

#include <string_view>

#include "logs/input.h"

namespace backstay {

// Reads a file that is one dump, or any pickle, and warns if it cannot. False, with nothing done, for JSON
// that is sound so far but is something else, such as several documents.
bool read_flight_file(std::string_view bytes, const Origin& origin, LogSink& sink);

// Whether an empty file is named as PyTorch names dumps. A rank that was killed at once leaves one.
bool is_named_as_dump(const Origin& origin);

}  // namespace backstay
