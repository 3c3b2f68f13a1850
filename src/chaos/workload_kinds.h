#pragma once

#include "chaos/kind.h"

namespace backstay::chaos {

// The parts of workload_faults(), each in the file of its name.
Family workload_signals();
Family workload_kernel_line();
Family workload_cluster();

// For the kinds that can also kill a rank.
[[nodiscard]] Result<void> aim_at_ranks(const Fault& fault, Survey& survey);
Action kill_ranks_action(const Fault& fault, const Facts& facts);
// "rank 1 (12:3456)"
std::string aimed_at_text(const Fault& fault, const Facts& facts);

// How many of these ids_of() are stopped. It waits up to `patience` for all that still run to be.
std::size_t count_stopped(std::string_view ids, Duration patience = {});

}  // namespace backstay::chaos
