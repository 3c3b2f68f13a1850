#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace backstay {

inline constexpr std::uint32_t kMaxRanks = 1U << 21;

// The ranks of "[0, 4, 8]", "0-3,7" or "0-1020:4", in the order given. None if it is no such list, or if a
// rank or their number reaches kMaxRanks.
std::vector<std::uint32_t> expand_ranks(std::string_view list);
// "0-3,7", or "0-1020:4" for every fourth.
std::string compress_ranks(std::span<const std::uint32_t> ranks);

// What a dump's path says of its rank, the likeliest first: "trace_rank_3.json", "dump3", "rank3/dump".
std::vector<std::uint32_t> ranks_in_path(std::string_view path);

}  // namespace backstay
