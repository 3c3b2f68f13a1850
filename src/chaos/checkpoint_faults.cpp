#include "chaos/families.h"

namespace backstay::chaos {

Family checkpoint_faults() { return {}; }

}  // namespace backstay::chaos
