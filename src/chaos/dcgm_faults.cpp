#include "chaos/families.h"

namespace backstay::chaos {

Family dcgm_faults() { return {}; }

}  // namespace backstay::chaos
