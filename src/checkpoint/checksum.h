#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "formats/json.h"

namespace backstay::ckpt {

// XXH3, 64 bits, with the widest vector instructions that the processor has.
std::uint64_t checksum(std::string_view bytes);
std::string to_hex(std::uint64_t checksum);

// One line of JSON that holds a one-line `body` and its checksum. Any change to the line is noticed.
std::string seal(std::string_view body);
// The body; nothing if the line is damaged.
std::optional<Json> unseal(std::string_view line);

// Nothing unless it is a whole number.
std::optional<std::uint64_t> whole_number(const Json& value);
// From microseconds since 1970; nothing for a number that is no such time.
std::optional<Time> stored_time(const Json& value);

}  // namespace backstay::ckpt
