#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace backstay {

// Parses `words` (the command line without the program's name), runs the command and returns the exit status.
int dispatch(const std::vector<Command>& commands, const std::vector<std::string>& words,
             std::string_view version, const Console& console);

}  // namespace backstay
