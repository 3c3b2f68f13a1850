#pragma once

#include "cli/command.h"

namespace backstay {

Command run_command();

}  // namespace backstay
