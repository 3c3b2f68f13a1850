#include "chaos/families.h"

namespace backstay::chaos {

Family workload_faults() { return {}; }

}  // namespace backstay::chaos
