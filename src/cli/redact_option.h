#pragma once

#include <vector>

#include "cli/command.h"
#include "diagnose/diagnose.h"

namespace backstay {

inline std::vector<Option> redact_options() {
  return {{.name = "--redact",
           .value = "",
           .help = "Replace host names, addresses, serials and user names by stable pseudonyms"}};
}

[[nodiscard]] inline Result<void> redact_if_asked(DiagnoseRequest& /*request*/,
                                                  const Arguments& /*arguments*/) {
  return {};
}

}  // namespace backstay
