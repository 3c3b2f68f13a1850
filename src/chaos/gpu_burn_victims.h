#pragma once

#include "chaos/kind.h"
#include "chaos/processes.h"
#include "records/readings.h"

// The processes that a load on a GPU is meant to strike.
namespace backstay::chaos::gpu_burn {

// Sets the fact "victims": the job's processes on the GPU of the fact "gpu"; with no job, all that are on it.
// The load has not started, so it is not among them, whatever process ids NVML gives.
void note_victims(const std::vector<JobProcess>& job, const std::vector<health::Reading>& nvml, Facts& facts);
// How many of those are on it now, with those that the workload has put there since. For one thread only.
[[nodiscard]] Result<std::uint64_t> count_victims(const Fault& fault, const Facts& facts);

}  // namespace backstay::chaos::gpu_burn
