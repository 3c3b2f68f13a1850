#include "chaos/families.h"

namespace backstay::chaos {

Family traffic_faults() { return {}; }

}  // namespace backstay::chaos
