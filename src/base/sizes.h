#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace backstay {

// "512MiB", "1.5 GB", "64K", "4096B", in any case. MB is a million bytes. MiB is 2^20, and so is a lone M, as
// Slurm, rclone and nccl-tests have it. A bare number is refused, since each of those means another unit by
// it.
std::optional<std::uint64_t> parse_size(std::string_view text);
// The same, but a bare whole number is bytes.
std::optional<std::uint64_t> parse_size_or_bytes(std::string_view text);
// A size with or without "/s", as bytes a second. "Gb" and "Gb/s" are refused: they are bits.
std::optional<std::uint64_t> parse_byte_rate(std::string_view text);

// "812 B", "4.0 KiB", "1.5 GiB"
std::string format_size(std::uint64_t bytes);

}  // namespace backstay
