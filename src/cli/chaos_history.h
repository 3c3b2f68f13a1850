#pragma once

#include "cli/command.h"

namespace backstay {

Command chaos_history_command();

}  // namespace backstay
