#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "catalog/rule.h"

namespace backstay {

// Rules point at these glyphs, so this may be moved but must not be copied.
struct Definitions {
  Glyphs glyphs;
  std::vector<Rule> rules;  // in the order to try them: the user's come first
};

// The built-in files, which a test has checked, and the user's, which are checked here.
[[nodiscard]] Result<Definitions> load_definitions(const std::vector<std::string>& user_folders);

}  // namespace backstay
