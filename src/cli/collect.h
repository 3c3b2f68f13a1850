#pragma once

#include "cli/command.h"

namespace backstay {

inline Command collect_command() {
  return {.name = "collect",
          .summary = "Not built yet",
          .run = [](const Arguments&, const Console&) -> Result<int> { return fail("not built yet"); }};
}

}  // namespace backstay
