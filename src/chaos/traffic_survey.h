#pragma once

#include "chaos/kind.h"

namespace backstay::chaos::traffic {

// As FaultKind::look. Each includes the one before it.

// Sets the facts "peers" and "spared".
[[nodiscard]] Result<void> look_at_job(const Fault& fault, Survey& survey);
// Sets "clsact".
[[nodiscard]] Result<void> look_for_shaping(const Fault& fault, Survey& survey);
// Sets "burst".
[[nodiscard]] Result<void> look_for_bandwidth(const Fault& fault, Survey& survey);

}  // namespace backstay::chaos::traffic
