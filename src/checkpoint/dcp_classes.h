#pragma once

#include "formats/pickle.h"

namespace backstay::ckpt {

// Fails at the first class, field or kind of value in a .metadata file that PyTorch 2.6 to 2.16 do not write.
// That may be damage, or the work of another release or program.
[[nodiscard]] Result<void> check_dcp_classes(const PickleValue& root);

}  // namespace backstay::ckpt
