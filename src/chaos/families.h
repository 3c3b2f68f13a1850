#pragma once

#include "chaos/kind.h"

namespace backstay::chaos {

// Each is in the file of its name.
Family checkpoint_faults();
Family command_faults();
Family dcgm_faults();
Family gpu_burn_faults();
Family nccl_faults();
Family numa_faults();
Family rdma_faults();
Family traffic_faults();
Family workload_faults();

}  // namespace backstay::chaos
