#include "chaos/gpu_heat.h"

namespace backstay::chaos {

Result<GpuHeat> read_gpu_heat() { return fail("no GPU reading"); }

}  // namespace backstay::chaos
