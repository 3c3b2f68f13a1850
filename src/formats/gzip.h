#pragma once

#include <memory>
#include <string_view>

#include "os/files.h"

namespace backstay {

inline bool is_gzip(std::string_view start) { return start.starts_with("\x1F\x8B\x08"); }

// The content of a gzip file, of which `start` was already read from `rest`; both must outlive the result.
// libarchive drops up to 64 KB before the damage in a truncated file. This gives every byte, and then the
// error, because the last lines of a log matter most.
std::unique_ptr<ByteStream> open_gzip(std::string_view start, ByteStream& rest);

}  // namespace backstay
