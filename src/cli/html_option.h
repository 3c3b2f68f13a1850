#pragma once

#include <vector>

#include "cli/command.h"
#include "diagnose/diagnose.h"

namespace backstay {

inline std::vector<Option> html_options() {
  return {{.name = "--html", .value = "FILE", .help = "Also write a report as one HTML file"}};
}

[[nodiscard]] inline Result<void> write_html_if_asked(const Diagnosis& /*diagnosis*/,
                                                      const Arguments& /*arguments*/,
                                                      const Console& /*console*/) {
  return {};
}

}  // namespace backstay
