#include "chaos/families.h"

namespace backstay::chaos {

Family nccl_faults() { return {}; }

}  // namespace backstay::chaos
