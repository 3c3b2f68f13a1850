#pragma once

#include <deque>
#include <vector>

#include "diagnose/diagnosis.h"
#include "diagnose/job_layout.h"

namespace backstay {

// Makes one incident of the failures of several jobs that have no explanation but share one host. `streams`
// tell of the jobs that finished, which speak for their hosts.
void join_by_shared_host(std::vector<Incident>& incidents, const std::deque<JobStream>& streams,
                         const HostNames& names);

}  // namespace backstay
