#pragma once

#include "chaos/numa_machine.h"
#include "chaos/processes.h"

// Who lives on a NUMA node, and so suffers when it is crowded.
namespace backstay::chaos::numa {

// Whether a process's affinity, cpuset or memory policy keeps it to that node alone, whose CPUs are `cpus`.
// The texts are its /proc/PID/status and the start of its numa_maps.
bool is_confined(std::string_view status, std::string_view maps, std::uint64_t node, const Numbers& cpus);

// Counts the job and the others that are confined to the node, for the blast radius. Sets the fact "victims"
// to the ids_of() those of the job, or with no job of the others, that have a tenth of their memory on it.
[[nodiscard]] Result<void> survey_residents(const std::vector<JobProcess>& job, std::uint64_t node,
                                            Survey& survey);

}  // namespace backstay::chaos::numa
