#pragma once

#include <vector>

#include "cli/command.h"

namespace backstay {

// Each is defined in the file of its name.

// Every command, in the order of the help text.
inline std::vector<Command> all_commands() { return {}; }

}  // namespace backstay
