#pragma once

#include "cli/command.h"

namespace backstay {

Command checkpoint_command();

}  // namespace backstay
