#pragma once

#include "chaos/numa_machine.h"
#include "chaos/processes.h"

// How the NUMA faults choose a node.
namespace backstay::chaos::numa {

// As FaultKind::obstacle.
std::string needs_two_nodes();
[[nodiscard]] Result<std::uint64_t> named_node(const Fault& fault, std::string_view parameter);
// Where most of its memory is. Adds a note of that.
[[nodiscard]] Result<std::uint64_t> home_of(const std::vector<JobProcess>& job, Survey& survey);
[[nodiscard]] Result<void> check_room(std::uint64_t node, std::uint64_t needed_bytes);
// A dry run has no facts, but can show what the experiment itself says.
std::string chosen_node(const Fault& fault, const Facts& facts, std::string_view name);

}  // namespace backstay::chaos::numa
