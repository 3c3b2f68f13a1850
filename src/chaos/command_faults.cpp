#include "chaos/families.h"

namespace backstay::chaos {

Family command_faults() { return {}; }

}  // namespace backstay::chaos
