#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace backstay::fleet {

// "64 KiB"; exact.
std::string format_payload(std::uint64_t bytes);
// A size, or a number of bytes. From 1 byte to 1 TiB.
std::optional<std::uint64_t> parse_payload(std::string_view text);
// "187 GB/s", in powers of 1000.
std::string format_bandwidth(double bytes_s);
// "21.4 us"
std::string format_seconds(double seconds);
// "n[1-3],n7"; a long list ends "and 40 more".
std::string format_nodes(const std::vector<std::string>& nodes);

}  // namespace backstay::fleet
