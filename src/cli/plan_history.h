#pragma once

#include "cli/command.h"
#include "planning/inputs.h"

namespace backstay {

inline constexpr std::size_t kMostPlanNodes = 10'000'000;

// By --history or --controller. $BACKSTAY_CONTROLLER alone names none, so that a plan follows from its
// options.
inline bool names_history(const Arguments& arguments) {
  return arguments.has("--history") || arguments.has("--controller");
}

// One must be named.
[[nodiscard]] Result<planning::KnownHistory> named_history(const Arguments& arguments);

}  // namespace backstay
