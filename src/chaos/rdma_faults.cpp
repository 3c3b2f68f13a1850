#include "chaos/families.h"

namespace backstay::chaos {

Family rdma_faults() { return {}; }

}  // namespace backstay::chaos
