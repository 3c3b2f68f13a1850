#pragma once

#include <span>
#include <vector>

#include "planning/job_run.h"

namespace backstay::planning {

// The work that run_job() would keep with 0, 1, 2... spares, up to the most that are ever in use. It takes
// one pass. The response must not shrink, avoid faults, drill or lose saved work.
std::vector<double> work_by_spares(const Response& response, std::span<const Happening> timeline,
                                   double end_s);

}  // namespace backstay::planning
