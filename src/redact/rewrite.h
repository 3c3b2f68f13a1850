#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "os/files.h"

namespace backstay {

using ChangeText = std::function<std::string(std::string_view)>;
using WriteBytes = std::function<Result<void>(std::string_view)>;

// Passes each line of a log through `change`, without its newline. The journal's encoded values are decoded
// for it. `start` is what was already read from `rest`. What came before an error has been written.
[[nodiscard]] Result<void> rewrite_lines(std::string_view start, ByteStream& rest, const ChangeText& change,
                                         const WriteBytes& write);

// The same for each string of a pickle of plain data, such as a flight recorder's. Nothing for any other.
std::optional<std::string> rewrite_pickle(std::string_view bytes, const ChangeText& change);

}  // namespace backstay
