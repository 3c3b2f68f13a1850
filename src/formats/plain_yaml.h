#pragma once

#include <optional>
#include <string_view>

#include "formats/yaml.h"

namespace backstay {

// A quick reader for our own data files, on which yaml-cpp would spend most of the program's start. It takes
// block maps and lists with one "key: value" to a line, and gives nothing for anything else. It checks too
// little for users' files; a test compares it with parse_yaml() on ours.
std::optional<Yaml> parse_plain_yaml(std::string_view text);

}  // namespace backstay
