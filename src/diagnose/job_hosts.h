#pragma once

#include <optional>
#include <vector>

#include "diagnose/group.h"
#include "diagnose/job_verdict.h"

namespace backstay {

// A fault in a host's own logs that has to do with a job's failure.
struct HostFault {
  std::size_t group = 0;
  const Episode* episode = nullptr;
  std::string host;                   // empty where neither log names it
  std::optional<std::uint32_t> rank;  // that it struck, by pid or by GPU
  bool is_sure = false;               // more than the time ties them
  std::optional<Duration> zone;       // by which the two logs' clocks seem to differ
};

struct HostFaults {
  std::optional<HostFault> cause;
  std::vector<HostFault> echoes;  // the failure as hosts saw it, or what it led to
};

// A group for each warning that is in no incident, and that could stop a job all the same.
std::vector<Group> lone_warnings(const std::vector<Group>& groups, const std::vector<Story>& stories);

HostFaults find_host_faults(const JobCase& job, const JobVerdict& verdict, const std::vector<Group>& groups,
                            const std::vector<Story>& stories, bool zone_is_given);

// The one host of the job that went down as the job failed, with no fault logged.
const Story* find_stopped_host(const JobCase& job, const JobVerdict& verdict,
                               const std::vector<Story>& stories);

}  // namespace backstay
