#include "chaos/families.h"

namespace backstay::chaos {

Family gpu_burn_faults() { return {}; }

}  // namespace backstay::chaos
