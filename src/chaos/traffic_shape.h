#pragma once

#include "chaos/kind.h"

// Delays or throttles packets by leading them through an ifb device of the fault's own, which has the netem
// or tbf. They then go on through the interface's own qdiscs, so those are never replaced, and need no
// restoring.
namespace backstay::chaos::traffic {

// Empty if the kernel has netem.
std::string netem_obstacle();

// Whether it has a clsact qdisc. An error if what it has would be disturbed.
[[nodiscard]] Result<bool> has_clsact(const std::string& interface);

// DETOUR QDISC...
[[nodiscard]] Result<void> add_detour(std::span<const std::string> arguments);
// DETOUR
[[nodiscard]] Result<void> remove_detour(std::span<const std::string> arguments);
// DETOUR INTERFACE PEERS SPARED CLSACT; the last is "ours" or "theirs".
[[nodiscard]] Result<void> divert(std::span<const std::string> arguments);
// INTERFACE CLSACT
[[nodiscard]] Result<void> stop_diverting(std::span<const std::string> arguments);

struct QueueCounts {
  std::uint64_t passed = 0;
  std::uint64_t waiting = 0;
  std::uint64_t dropped = 0;
  std::uint64_t throttled = 0;
};

// From what `tc -json -s qdisc show` prints.
[[nodiscard]] Result<QueueCounts> queue_counts_in(std::string_view text, const std::string& detour);
[[nodiscard]] Result<QueueCounts> count_in_detour(const std::string& detour);

}  // namespace backstay::chaos::traffic
