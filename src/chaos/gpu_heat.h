#pragma once

#include "chaos/fault.h"

namespace backstay::chaos {

// The greatest among this node's GPUs.
struct GpuHeat {
  double celsius = 0;
  double watts = 0;
};

// Within 5 s. An error if any GPU's cannot be read, or there is no GPU.
[[nodiscard]] Result<GpuHeat> read_gpu_heat();

}  // namespace backstay::chaos
