#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace backstay {

// `words` are those after the command's name. A flag's value is the next word, or follows "=". After "--",
// no word is a flag.
[[nodiscard]] Result<Arguments> parse_arguments(const Command& command, std::span<const std::string> words);

}  // namespace backstay
