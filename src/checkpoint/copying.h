#pragma once

#include <cstdint>
#include <string_view>

namespace backstay::ckpt {

// Copies, and returns the checksum() of the very bytes that it stored, even if another thread changes the
// source. The target's address and the size are multiples of kDiskAlignment.
std::uint64_t copy_and_sum(std::string_view source, char* target);

}  // namespace backstay::ckpt
