#pragma once

#include "cli/command.h"
#include "planning/inputs.h"

namespace backstay {

// Reads the history too, if one is named, once all else is found sound.
[[nodiscard]] Result<planning::PlanInputs> plan_inputs(const Arguments& arguments);

}  // namespace backstay
