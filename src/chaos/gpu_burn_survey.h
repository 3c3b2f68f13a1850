#pragma once

#include "chaos/kind.h"

namespace backstay::chaos::gpu_burn {

// Sets the facts "gpu", "uuid", "victims", "program" and, for gpu_burn, "folder".
[[nodiscard]] Result<void> look(const Fault& fault, Survey& survey);
std::string obstacle();

inline bool uses_gpu_burn(const Fault& fault) { return fault.text("program") == "gpu_burn"; }

}  // namespace backstay::chaos::gpu_burn
