#pragma once

#include "cli/command.h"

namespace backstay {

inline Command digest_command() {
  return {.name = "digest",
          .summary = "Not built yet",
          .run = [](const Arguments&, const Console&) -> Result<int> { return fail("not built yet"); }};
}

}  // namespace backstay
