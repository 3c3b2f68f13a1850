#pragma once

#include "cli/command.h"

namespace backstay {

Command place_command();

}  // namespace backstay
