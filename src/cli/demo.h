#pragma once

#include "cli/command.h"

namespace backstay {

Command demo_command();

}  // namespace backstay
