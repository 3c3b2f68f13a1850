#include "chaos/families.h"

namespace backstay::chaos {

Family numa_faults() { return {}; }

}  // namespace backstay::chaos
