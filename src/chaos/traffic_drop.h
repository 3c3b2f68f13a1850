#pragma once

#include "chaos/kind.h"

// Drops packets by an nftables table of the fault's own. The site's rules are not touched.
namespace backstay::chaos::traffic {

// TABLE INTERFACE PEERS SPARED PER_MILLION SECONDS. After that time the kernel itself stops dropping.
[[nodiscard]] Result<void> start_dropping(std::span<const std::string> arguments);
// TABLE
[[nodiscard]] Result<void> stop_dropping(std::span<const std::string> arguments);
// From what `nft -j list counters` prints.
[[nodiscard]] Result<Hits> drops_in(std::string_view text, const std::string& table);
[[nodiscard]] Result<Hits> count_dropped(const std::string& table);

}  // namespace backstay::chaos::traffic
