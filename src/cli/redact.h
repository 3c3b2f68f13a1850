#pragma once

#include "cli/command.h"

namespace backstay {

inline Command redact_command() {
  return {.name = "redact",
          .summary = "Not built yet",
          .run = [](const Arguments&, const Console&) -> Result<int> { return fail("not built yet"); }};
}

}  // namespace backstay
